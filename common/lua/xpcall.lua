-- Returns an xpcall that skips its handler when the sandbox is ending the running code. Hooks
-- are off while that error is handled, so nothing could stop a handler that is stuck too.
local halted = ... ---@type fun(): boolean
local xpcall = xpcall

---@param body function
---@param handler fun(problem: any): any
return function(body, handler, ...)
  return xpcall(body, function(problem)
    if halted() then
      return problem
    end
    return handler(problem)
  end, ...)
end

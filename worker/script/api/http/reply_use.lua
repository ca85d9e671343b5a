-- Follows a reply through the bytecode of the function that asked for it, to see whether its body
-- could be read. Whatever is not known to be harmless counts as reading.
local util = require "jit.util"
local band, rshift = bit.band, bit.rshift
jit.off()

-- The opcodes of this version of LuaJIT's bytecode, and the kinds of operand.
local VERSION = 2
local LAST_TEST, MOV, CAT, UCLO, FNEW, TGETS = 15, 18, 38, 50, 51, 57
local CALLM, CALL, CALLMT, CALLT, ITERC, ITERN, ISNEXT = 65, 66, 67, 68, 69, 70, 72
local RETM, RET, RET0, RET1, JMP = 73, 74, 75, 76, 88
local WRITTEN, READ, JUMP = 1, 3, 13

local HARMLESS = {
  status = true, ok = true, head = true, status_line = true, url = true, time = true,
  timings = true, size = true, error = true, headers = true, redirects = true, check = true,
}

---@class Instruction
---@field op integer
---@field a integer
---@field b integer
---@field c integer # or the wide operand, if there is no b
---@field kinds integer[] # of a, b and c

---@alias Prototype userdata|function

---@param fn Prototype
---@param pc integer
---@return Instruction
local function decode(fn, pc)
  local word, mode = util.funcbc(fn, pc)
  local kinds = { band(mode, 7), band(rshift(mode, 3), 15), band(rshift(mode, 7), 15) }
  return { op = band(word, 255), a = band(rshift(word, 8), 255), b = rshift(word, 24),
           c = band(rshift(word, 16), kinds[2] == 0 and 65535 or 255), kinds = kinds }
end

---@param fn Prototype
---@param at Instruction
---@return string? # the field that it gets
local function field_of(fn, at)
  return at.op == TGETS and util.funck(fn, -at.c - 1) or nil
end

---@param at Instruction
---@param slot integer
---@return boolean
local function takes(at, slot)
  local op, a = at.op, at.a
  if op == CALLM or op == CALLMT then return slot >= a and slot <= a + at.c + 1 end
  if op == CALL or op == CALLT or op == RETM or op == RET then
    return slot >= a and slot <= a + at.c
  end
  if op == ITERC or op == ITERN then return slot >= a - 3 and slot < a end
  if op == CAT then return slot >= at.b and slot <= at.c end
  if op == RET1 then return slot == a end
  return op == FNEW or (at.kinds[1] == READ and a == slot) or
    (at.kinds[2] == READ and at.b == slot) or (at.kinds[3] == READ and at.c == slot)
end

---@param at Instruction
---@param pc integer
---@return integer?, integer? # where it may go on
local function successors(at, pc)
  local op = at.op
  if op <= LAST_TEST then return pc + 1, pc + 2 end
  if op == CALLMT or op == CALLT or op == RETM or op == RET or op == RET0 or op == RET1 then
    return nil
  end
  if at.kinds[3] ~= JUMP then return pc + 1 end
  local target = pc + at.c - 32767
  if op == JMP or op == UCLO or op == ISNEXT then return target end
  return target, pc + 1
end

-- Each path is a place, a slot that holds the reply there, and, if that is the self of an r:check,
-- the slot of that call.
---@param fn Prototype
---@param call_pc integer
---@return boolean
local function may_read(fn, call_pc)
  local call = decode(fn, call_pc)
  if call.op > CALL or call.b ~= 2 then return call.op > CALL or call.b ~= 1 end
  local has_closures = util.funcinfo(fn).children
  local paths, seen = {}, {}
  local function follow(pc, slot, check)
    local key = pc and (pc * 256 + slot) * 257 + (check or 256)
    if key and not seen[key] then seen[key], paths[#paths + 1] = true, { pc, slot, check } end
  end
  follow(call_pc + 1, call.a)
  while #paths > 0 do
    local pc, slot, check = unpack(table.remove(paths), 1, 3)
    local at = decode(fn, pc)
    local is_spent = at.kinds[1] == WRITTEN and at.a == slot and at.op > LAST_TEST
    if at.op == MOV and at.c == slot then
      local after = decode(fn, pc + 1)
      local is_self = field_of(fn, after) == "check" and after.b == slot and
        (at.a == after.a + 1 or at.a == after.a + 2)
      -- A variable that was declared earlier may belong to a closure as well.
      if has_closures and not is_self then return true end
      follow(pc + 1, at.a, is_self and after.a or nil)
    elseif at.op >= CALLM and at.op <= CALLT and at.a == check then
      is_spent = true
    elseif takes(at, slot) and not HARMLESS[field_of(fn, at)] then
      return true
    end
    if not is_spent then
      local first, second = successors(at, pc)
      follow(first, slot, check)
      follow(second, slot, check)
    end
  end
  return false
end

---@param fn Prototype
---@param calls table<string, table[]> # by line and method, each a function and a place in it
local function list_calls(fn, calls)
  local info, fields = util.funcinfo(fn), {}
  for pc = 1, info.bytecodes - 1 do
    local at = decode(fn, pc)
    if at.op >= CALLM and at.op <= CALLT and fields[at.a] then
      local key = util.funcinfo(fn, pc).currentline .. fields[at.a]
      calls[key] = calls[key] or {}
      table.insert(calls[key], { fn, pc })
    elseif at.kinds[1] == WRITTEN then
      fields[at.a] = field_of(fn, at)
    end
  end
  for i = 1, info.gcconsts do
    local constant = util.funck(fn, -i)
    if type(constant) == "proto" then list_calls(constant, calls) end
  end
end

-- Takes a file's compiled chunk, and gives a function that tells whether the body might be read of
-- a reply that some call of that method, on that line, returns.
---@param chunk function
---@return fun(line: integer, method: string): boolean
return function(chunk)
  local calls, answers = {}, {}
  if string.dump(decode):byte(4) == VERSION then list_calls(chunk, calls) end
  return function(line, method)
    answers[method] = answers[method] or {}
    if answers[method][line] == nil then
      local found = calls[line .. method]
      local reads = not found
      for _, call in ipairs(found or {}) do
        reads = reads or may_read(call[1], call[2])
      end
      answers[method][line] = reads
    end
    return answers[method][line]
  end
end

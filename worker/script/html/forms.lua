-- r:form and u:submit: what a browser sends for a form.
local _, raise, native = ...

local forms = {}

-- Only options that could be sent are taken, since a list may have thousands.
local CONTROL = "*[self::input or self::button or self::textarea or self::select or self::option"
  .. "[@selected or not(preceding-sibling::option[not(@disabled)][1])][ancestor::select]]"
  .. "[not(ancestor::*[@disabled][self::fieldset or self::select or self::optgroup])]"

local NEVER_SENT = { reset = true, button = true }

-- As after a redirect, these of u.headers do not go to a host that only the page has named.
local CREDENTIALS = {
  "Authorization", "Proxy-Authorization", "Cookie", "Host", "X-Amz-Security-Token",
}

---@param attrs table<string, string>
---@param name string
---@return string
local function lower(attrs, name)
  return (attrs[name] or ""):lower()
end

---@param value any
---@return any[]
local function as_list(value)
  return type(value) == "table" and value[1] ~= nil and value or { value }
end

---Replaces the elements of each select with the values that it sends.
---@param elements throng.Element[]
---@return table[] controls Each has type, attrs and values.
local function read_controls(elements)
  local controls = {}
  for _, element in ipairs(elements) do
    local attrs, last = element.attrs, controls[#controls]
    if element.tag ~= "option" then
      local kind = element.tag == "input" and lower(attrs, "type") or element.tag
      if element.tag == "button" then
        kind = NEVER_SENT[lower(attrs, "type")] and "button" or "submit"
      end
      local value = kind == "textarea" and element.text or attrs.value
      if kind == "checkbox" or kind == "radio" then
        value = attrs.checked and (value or "on")
      elseif kind ~= "select" then
        value = kind ~= "file" and value or ""
      end
      controls[#controls + 1] = { type = kind, attrs = attrs, values = { value } }
    elseif last and last.type == "select" then
      local value = attrs.value or element.text:gsub("%s+", " "):match("^ ?(.-) ?$")
      local is_list = last.attrs.multiple or (tonumber(last.attrs.size) or 1) > 1
      if attrs.selected and not last.attrs.multiple then
        last.values, last.is_settled = { not attrs.disabled and value or nil }, true
      elseif not attrs.disabled and (attrs.selected or not (is_list or last.is_settled)) then
        last.values[#last.values + 1], last.is_settled = value, true
      end
    end
  end
  return controls
end

---Sorts a control into the form's fields or buttons.
---@param form table
---@param control table
local function add_control(form, control)
  local name, page = control.attrs.name or "", getmetatable(form)
  if control.attrs.disabled or NEVER_SENT[control.type] then
    return
  end
  if control.type == "submit" or control.type == "image" then
    control.name, control.is_button = name, true
    page.controls[#page.controls + 1] = control
  elseif name ~= "" then
    control.name = name
    page.controls[#page.controls + 1] = control
    for _, value in ipairs(control.values) do
      if form.fields[name] == nil or control.type == "radio" then
        form.fields[name] = value
      else
        form.fields[name] = as_list(form.fields[name])
        table.insert(form.fields[name], value)
      end
    end
  end
end

---@param r throng.Reply
---@param action string?
---@return string
local function locate(r, action)
  return action and action:find("%S") and (r:resolve(action) or action) or r.url
end

---@param r throng.Reply
---@param matches string The XPath of what the selector matches.
---@param charset string The page's; "" for UTF-8.
---@return throng.Form?
function forms.form(r, matches, charset)
  local path = ("(%s[ancestor-or-self::form or descendant::form])[1]"):format(matches)
  path = ("(%s/ancestor-or-self::form | %s/descendant::form)[1]"):format(path, path)
  local element = r:xpath(path)[1]
  if not element then
    return nil
  end
  local attrs = element.attrs
  local controls = ("%s/descendant::%s[not(ancestor-or-self::*/@form)]"):format(path, CONTROL)
  if attrs.id and not attrs.id:find("'") then
    controls = ("%s | /descendant::*[@form='%s']/descendant-or-self::%s")
      :format(controls, attrs.id, CONTROL)
  end
  local accepted = lower(attrs, "accept-charset"):match("[%w_-]+")
  local form = setmetatable({
    action = locate(r, attrs.action),
    method = lower(attrs, "method") == "post" and "POST" or "GET",
    enctype = attrs.enctype and attrs.enctype:lower() or "application/x-www-form-urlencoded",
    fields = {},
  }, {
    url = r.url, asked = (r.redirects[1] or r).url, charset = accepted or charset, controls = {},
  })
  for _, control in ipairs(read_controls(r:xpath(controls))) do
    control.action = control.attrs.formaction and locate(r, control.attrs.formaction)
    add_control(form, control)
  end
  return form
end

---The button that `values` names, or else the first, which Enter presses.
---@param controls table[]
---@param values table
---@return table?
local function choose_button(controls, values)
  local first, named
  for _, control in ipairs(controls) do
    local wanted = values[control.name]
    if control.is_button then
      first = first or control
      if wanted and tostring(wanted) == control.values[1] then
        return control
      end
      named = named or wanted and control
    end
  end
  return named or first and values[first.name] ~= false and first or nil
end

---Applies true and false to boxes as a click does. Rails and others put a hidden field of the same
---name beside a box, and that is sent either way.
---@param controls table[]
---@param fields table
local function tick_boxes(controls, fields)
  local first_box, is_ticked, ticks = {}, {}, {}
  for _, control in ipairs(controls) do
    local name = control.name
    if control.type == "checkbox" and type(fields[name]) == "boolean" then
      first_box[name], ticks[name] = first_box[name] or control, fields[name]
      is_ticked[name] = is_ticked[name] or control.values[1] ~= nil
    end
  end
  for name in pairs(ticks) do
    fields[name] = nil
  end
  for _, control in ipairs(controls) do
    local name, value = control.name, control.values[1]
    if ticks[name] ~= nil and not control.is_button then
      if control == first_box[name] and not is_ticked[name] then
        value = control.attrs.value or "on"
      end
      if value and (ticks[name] or control.type ~= "checkbox") then
        fields[name] = fields[name] or {}
        table.insert(fields[name], value)
      end
    end
  end
end

---The entries to send, as { name, value, is_file }, in the order of the page.
---@param controls table[]
---@param fields table
---@param button table?
---@return table[]
local function list_entries(controls, fields, button)
  tick_boxes(controls, fields)
  local entries, taken, last = {}, {}, {}
  local function add(name, count, control)
    local values = fields[name] and as_list(fields[name]) or {}
    for i = (taken[name] or 0) + 1, math.min(#values, (taken[name] or 0) + count) do
      local value = values[i] == true and control and (control.attrs.value or "on") or values[i]
      entries[#entries + 1] = { name, value, not control or control.type == "file" }
      taken[name] = i
    end
  end
  for _, control in ipairs(controls) do
    last[control.name] = not control.is_button and control or last[control.name]
  end
  for _, control in ipairs(controls) do
    local name = control.name
    if control == button and control.type == "image" then
      local prefix = name == "" and "" or name .. "."
      entries[#entries + 1], entries[#entries + 2] = { prefix .. "x", 0 }, { prefix .. "y", 0 }
      taken[name] = 1
    elseif control == button and name ~= "" then
      local value = not last[name] and fields[name]
      entries[#entries + 1] = { name, value ~= true and value or control.values[1] }
      taken[name] = not last[name] and 1 or taken[name]
    elseif not control.is_button then
      add(name, last[name] == control and math.huge or #control.values, control)
    end
  end
  local others = {}
  for name in pairs(fields) do
    if type(name) ~= "string" then
      raise("give the values of a form by name, as in { user = \"ann\" }")
    end
    others[#others + 1] = not taken[name] and name or nil
  end
  table.sort(others)
  for _, name in ipairs(others) do
    add(name, math.huge)
  end
  return entries
end

---@param entries table[]
---@param charset string
---@param is_multipart boolean
---@return table[] pairs For the query, form or multipart option.
local function encode(entries, charset, is_multipart)
  local function text(value)
    local is_text = type(value) == "string"
    return is_text and native.encode(charset, (value:gsub("\r?\n", "\r\n"))) or value
  end
  local pairs = {}
  for i, entry in ipairs(entries) do
    local value, may_be_file = entry[2], is_multipart and entry[3]
    if may_be_file and value == "" then
      value = { value = "", filename = "" }
    end
    pairs[i] = { text(entry[1]), may_be_file and value or text(value) }
  end
  return pairs
end

---@param ... table?
---@return table
local function merge(...)
  local merged = {}
  for i = 1, select("#", ...) do
    for key, value in pairs(select(i, ...) or {}) do
      merged[key] = value
    end
  end
  return merged
end

---@param url string
---@return string?
local function origin_of(url)
  return url:match("^https?://[^/]+")
end

---@param u throng.User
---@param page table
---@param origin string
---@return boolean
local function is_named_by_script(u, page, origin)
  if origin == origin_of(page.asked) then
    return true
  end
  local has_host, home = pcall(u.url, u)
  return has_host and origin == origin_of(home)
end

---@param headers table
---@param given table?
local function drop_given(headers, given)
  for name in pairs(given or {}) do
    headers[tostring(name):lower():gsub("%f[%l]%l", string.upper)] = nil
  end
end

---Adds Referer and Origin, which guards against forged requests look at, unless the script has.
---@param u throng.User
---@param headers table?
---@param page table
---@param to string An origin.
---@param method string
---@return table
local function headers_for(u, headers, page, to, method)
  local from = origin_of(page.url)
  local added = { Referer = to == from and page.url or from .. "/" }
  added.Origin = method == "POST" and from or nil
  drop_given(added, u.headers)
  if not is_named_by_script(u, page, to) then
    local own = {}
    for name in pairs(u.headers) do
      own[tostring(name):lower()] = true
    end
    for _, name in ipairs(CREDENTIALS) do
      if own[name:lower()] then
        added[name] = false
      end
    end
  end
  drop_given(added, headers)
  return merge(added, headers)
end

---@param u throng.User
---@param form throng.Form
---@param values? table
---@param options? throng.RequestOptions
---@return throng.Reply
function forms.submit(u, form, values, options)
  if type(u) ~= "userdata" then
    raise("call the methods of u with a colon, as in u:submit(form)")
  end
  local page = type(form) == "table" and getmetatable(form)
  if not (page and page.controls) then
    raise("u:submit needs a form that r:form found, but got " .. type(form))
  end
  if type(values or {}) ~= "table" or type(options or {}) ~= "table" then
    raise("the values and the options of u:submit must be tables")
  end
  local button = choose_button(page.controls, values or {})
  local attrs = button and button.attrs or {}
  local method = attrs.formmethod and lower(attrs, "formmethod") or form.method:lower()
  local enctype = attrs.formenctype and lower(attrs, "formenctype") or form.enctype
  local action = button and button.action or form.action
  if action:find("^%s*%a+:") and not origin_of(action:lower()) then
    raise(('the form is sent to "%.60s", not over HTTP; send what its script would'):format(action))
  end
  local is_multipart = method ~= "get" and enctype == "multipart/form-data"
  local entries = list_entries(page.controls, merge(form.fields, values), button)
  for _, control in ipairs(is_multipart and {} or page.controls) do
    if control.type == "file" and values and (values[control.name] or "") ~= "" then
      raise(("a browser would not send the file %s, since the form is no multipart/form-data POST")
        :format(control.name))
    end
  end
  local option = method == "get" and "query" or is_multipart and "multipart" or "form"
  options = merge(options, { [option] = encode(entries, page.charset, is_multipart) })
  options.headers = headers_for(u, options.headers, page, origin_of(u:url(action)), method:upper())
  return u:request(method, method == "get" and action:match("^[^?]*") or action, options)
end

return forms

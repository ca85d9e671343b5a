---@meta throng
-- The Lua API of Throng, for editors that use the Lua language server. It is never run.
-- luacheck: no unused args

---Seconds, or text with units: "250ms", "1h30m".
---@alias throng.Duration number|string

---A number for each second, or text: "50/s", "3000/m".
---@alias throng.Rate number|string

---@alias throng.Scalar string|number|boolean

---Values by name, sent in the order of their names, where a list repeats its name.
---Or a list of { name, value } pairs, sent in that order.
---@alias throng.Fields table<string, throng.Scalar|throng.Scalar[]>|throng.Scalar[][]

---@alias throng.Algorithm "md5"|"sha1"|"sha256"|"sha384"|"sha512"
---@alias throng.Format "hex"|"base64"|"base64url"|"raw"

---@class throng.Part
---@field name? string The field's name, when parts are given as a list.
---@field value throng.Scalar The content: text, or a file from throng.file.
---@field filename? string Makes the part an upload.
---@field content_type? string

---@class throng.Auth
---@field type? "basic"|"digest"|"ntlm"|"bearer"|"aws" Default: "bearer" with a token, else "basic".
---@field user? string
---@field password? string
---@field token? string
---@field access_key? string For "aws", like the next four.
---@field secret_key? string
---@field session_token? string
---@field region? string
---@field service? string

---@class throng.Resources
---@field hosts? string[] Further hosts to load from.
---@field parallel? integer How many at once (6).
---@field cache? boolean false: every one is fetched every time.

---@class throng.RequestOptions
---@field name? string The row in the results. Default: the path without its query.
---@field headers? table<string, throng.Scalar|throng.Scalar[]> Laid over u.headers. false leaves one out; a list repeats it.
---@field query? throng.Fields|string Added to the path.
---@field body? string
---@field json? any Sent as application/json.
---@field form? throng.Fields|string Sent as application/x-www-form-urlencoded.
---@field multipart? table<string, throng.Scalar|throng.Part|throng.Part[]>|throng.Part[]
---@field auth? throng.Auth|string[] A list is { user, password }.
---@field timeout? throng.Duration Default: --timeout.
---@field redirects? integer The most to follow (10). With 0, a redirect is the reply.
---@field expect? integer|integer[] The statuses that count as success. Default: below 400.
---@field max_body? integer Bytes of the body kept for the script (10 MB).
---@field cookies? boolean false: sends none of the user's cookies, and keeps none.
---@field resources? boolean|throng.Resources Also fetches the page's scripts, styles and images.

---One request of a batch: a path, { path, options } or { method, path, options }.
---@alias throng.BatchEntry string|table

---@class throng.Element
---@field tag string? nil for an attribute or a text that XPath selected.
---@field text string All the text within it.
---@field attrs table<string, string>

---@class throng.Form
---@field action string A whole URL.
---@field method "GET"|"POST"
---@field enctype string
---@field fields table<string, string|string[]> What a browser would send, without buttons.

---@class throng.Redirect
---@field url string The URL that answered with it.
---@field status integer
---@field status_line string
---@field headers table<string, string>
---@field head string

---@class throng.Reply
---@field status integer 0 with no reply.
---@field ok boolean Whether the request, and every check of it so far, succeeded.
---@field error string? Why it failed.
---@field body string Bytes, decoded on first use; "" with no reply.
---@field text string The body as UTF-8, by its declared charset.
---@field size integer Bytes of body received, before decoding.
---@field status_line string Such as "HTTP/1.1 200 OK".
---@field redirects throng.Redirect[] Those that were followed.
---@field timings { dns: number, connect: number, tls: number, send: number, wait: number, transfer: number } Milliseconds.
---@field headers table<string, string> By name, in any letter case.
---@field head string The header lines as they came.
---@field url string After redirects.
---@field time number Milliseconds.
local Reply = {}

---The body as a Lua value. If it is not JSON, the request fails and the task ends.
---@param ... string|integer A path of keys and positions, for only that value or nil.
---@return any
function Reply:json(...) end

---The elements that a CSS selector matches, in the order of the page.
---@param css string
---@return throng.Element[]
function Reply:select(css) end

---What an XPath 1.0 expression gives on the page or the XML.
---@param expression string
---@return throng.Element[]|string|number|boolean
function Reply:xpath(expression) end

---The first form that the selector matches, lies in or holds.
---@param css? string Default: "form".
---@return throng.Form?
function Reply:form(css) end

---The whole URL of a link on this page; nil unless it is http or https.
---@param link string
---@return string?
function Reply:resolve(link) end

---The groups of the first match of a PCRE2 regex in the body, or the whole match if it has none.
---@param regex string
---@return string? ...
function Reply:match(regex) end

---Fails this request unless the condition holds. Results list each label with its counts.
---@param condition any Not a function. nil, false, JSON null and an empty selection fail.
---@param label? string Default: the file and line.
---@return boolean held
function Reply:check(condition, label) end

---A schema of protobuf messages and services.
---@class throng.Proto
local Proto = {}

---Encodes a message. One that does not fit the type is a script error.
---@param type string The full name, such as "shop.Item"
---@param message? any A table, or the Lua form of a well-known type
---@return string bytes
function Proto:encode(type, message) end

---@param type string The full name, such as "shop.Item"
---@param bytes string
---@return any message nil if the bytes are malformed
---@return string? reason
function Proto:decode(type, bytes) end

---@class throng.ProtoOptions
---@field import_paths? string|string[] Folders to look for imports in, relative to the scenario

---@class throng.StreamLimits
---@field first_message_timeout? throng.Duration
---@field idle_timeout? throng.Duration The longest silence.
---@field total_timeout? throng.Duration
---@field max_message? integer Bytes in one message, after decoding (10 MB).
---@field inbox? integer Bytes of messages that the script has not taken (16 MB).

---@class throng.StreamOptions: throng.RequestOptions, throng.StreamLimits

---@class throng.WebSocketOptions: throng.StreamOptions
---@field protocols? string|string[] Subprotocols to offer.
---@field compress? boolean Offers permessage-deflate.

---@class throng.TcpOptions: throng.StreamLimits
---@field name? string Default: the address.
---@field timeout? throng.Duration For connecting. Default: --timeout.
---@field delimiter? string What ends each message from the server.
---@field bytes? integer The size of each message from the server.
---@field length_prefix? integer The size of the length before each message from the server.
---@field little_endian? boolean Of that length.

---@alias throng.GrpcStatus "OK"|"CANCELLED"|"UNKNOWN"|"INVALID_ARGUMENT"|"DEADLINE_EXCEEDED"|"NOT_FOUND"|"ALREADY_EXISTS"|"PERMISSION_DENIED"|"RESOURCE_EXHAUSTED"|"FAILED_PRECONDITION"|"ABORTED"|"OUT_OF_RANGE"|"UNIMPLEMENTED"|"INTERNAL"|"UNAVAILABLE"|"DATA_LOSS"|"UNAUTHENTICATED"

---@class throng.GrpcOptions
---@field name? string The row in the results. Default: the method.
---@field metadata? table<string, string> Under a name that ends in -bin, bytes.
---@field headers? table<string, throng.Scalar>
---@field auth? throng.Auth|string[]
---@field timeout? throng.Duration A unary call's deadline. Default: --timeout.
---@field expect? throng.GrpcStatus|throng.GrpcStatus[] What counts as success. Default: "OK".
---@field compress? boolean Sends messages with gzip.
---@field max_message? integer Bytes in one message from the server (10 MB).
---@field host? string An http:// or https:// URL. Default: the class's.

---@class throng.GrpcStreamOptions: throng.GrpcOptions, throng.StreamLimits

---@class throng.GrpcReply
---@field ok boolean Whether the call, and every check of it so far, succeeded.
---@field error string? Why it failed.
---@field status throng.GrpcStatus
---@field details string? The server's words about the status.
---@field message any nil unless the status is "OK".
---@field body string The message's bytes.
---@field headers table<string, string>
---@field trailers table<string, string>
---@field time number Milliseconds.
local GrpcReply = {}

---The value at a path in the message, or nil.
---@param ... string|integer
---@return any
function GrpcReply:json(...) end

---Fails this call unless the condition holds.
---@param condition any
---@param label? string
---@return boolean held
function GrpcReply:check(condition, label) end

---@class throng.Message
---@field data string Its bytes.
---@field time number Milliseconds from the start of the stream to its arrival.
---@field latency number? Of the answer to a call: milliseconds from sending.
---@field event string? Of a server-sent event.
---@field id string? Of a server-sent event.
---@field binary boolean? true for a WebSocket's binary message.
---@field message any Of gRPC: the decoded message.
---@field ok boolean Whether its call and checks succeeded.
---@field error string? Why not.
local Message = {}

---The message as a Lua value, or the part at a path. If it is not JSON, it fails and the task ends.
---@param ... string|integer
---@return any
function Message:json(...) end

---Fails its call, or else its stream, unless the condition holds.
---@param condition any
---@param label? string
---@return boolean held
function Message:check(condition, label) end

---@class throng.ReceiveOptions
---@field timeout? throng.Duration When it passes, the stream does not fail.
---@field match? string|fun(m: throng.Message): any A regex or a test. Other messages stay in the inbox.

---@class throng.CallOptions
---@field name? string The row in the results. Default: the stream's name and " call".
---@field timeout? throng.Duration Default: --timeout.
---@field match? string|fun(m: throng.Message): any A regex or a test for the answer.

---A streamed reply, a WebSocket, a gRPC stream or a TCP connection.
---@class throng.Stream
---@field ok boolean Whether it opened and has not failed.
---@field error string? Why not.
---@field open boolean Whether more may come.
---@field close_code integer|string? A WebSocket's code, gRPC's status, "server", "client" or "failed".
---@field close_reason string? Of a WebSocket.
---@field protocol string? A WebSocket's subprotocol.
---@field status integer|throng.GrpcStatus? Of the reply that opened it; of gRPC, once it has ended.
---@field headers table<string, string>
---@field body string Of a refusal.
---@field time number Milliseconds to open it. Not of gRPC.
---@field trailers table<string, string> Of gRPC.
---@field details string? Of gRPC: the server's words about the status.
local Stream = {}

---@param message any Text, { json = value } or { binary = bytes }; for gRPC, a message.
---@return boolean sent
---@return string? why
function Stream:send(message) end

---@param options? throng.ReceiveOptions
---@return throng.Message?
---@return string? why "timeout", "closed" or the stream's error.
function Stream:receive(options) end

---Each message, until receive would give nil.
---@param options? throng.ReceiveOptions
---@return fun(): throng.Message?
function Stream:messages(options) end

---A streamed reply's server-sent events.
---@param options? throng.ReceiveOptions
---@return fun(): throng.Message?
function Stream:events(options) end

---A streamed reply's lines, without their ends.
---@param options? throng.ReceiveOptions
---@return fun(): throng.Message?
function Stream:lines(options) end

---A streamed reply's body, in the pieces in which it came.
---@param options? throng.ReceiveOptions
---@return fun(): throng.Message?
function Stream:chunks(options) end

---Sends, and waits for the first later message that matches. It counts as a request.
---@param message any As for send.
---@param options? throng.CallOptions
---@return throng.Message answer With none, its ok is false.
function Stream:call(message, options) end

---Ends the sending side, on gRPC and TCP.
function Stream:finish() end

---@param code? integer For a WebSocket.
---@param reason? string For a WebSocket.
function Stream:close(code, reason) end

---Sends a WebSocket ping.
---@param data? string
function Stream:ping(data) end

---Fails the stream unless the condition holds. It stays open.
---@param condition any
---@param label? string
---@return boolean held
function Stream:check(condition, label) end

---The body of a refusal, as a Lua value.
---@param ... string|integer
---@return any
function Stream:json(...) end

---@class throng.ChatOptions: throng.StreamOptions
---@field json table The request: model, messages and so on.
---@field metric? string What the metrics' names start with. Default: "llm".

---@class throng.ChatReply
---@field ok boolean
---@field error string?
---@field details string? The words of an error event.
---@field text string
---@field reasoning string
---@field tool_calls { id: string?, name: string?, arguments: string }[]
---@field finish_reason string?
---@field tokens integer By the server's usage, or else one for each event with a token.
---@field prompt_tokens integer?
---@field usage table?
---@field first_token number? Milliseconds.
---@field tokens_per_second number? After the first.
---@field stream throng.Stream

---What require "throng.llm" returns. For completion, put --[[@as throng.Llm]] after that call.
---@class throng.Llm
local Llm = {}

---Posts to an OpenAI-style endpoint, reads the streamed reply, and records its tokens' times.
---@param u throng.User
---@param path string
---@param options throng.ChatOptions
---@return throng.ChatReply
function Llm.chat(u, path, options) end

---@class throng.User
---@field id integer From 1. No two running users of the cluster share one.
---@field name string "GROUP G-N".
---@field worker string The id of the worker that runs it.
---@field iteration integer From 1; 0 in on_start.
---@field stopping boolean Whether it has been told to stop, and is only finishing its iteration.
---@field vars table<any, any> The user's own values. They last across iterations.
---@field headers table<string, throng.Scalar|throng.Scalar[]> Sent with each of its requests.
---@field [string] any
local User = {}

---@param path string A path on the class's host, or a whole URL.
---@param options? throng.RequestOptions
---@return throng.Reply
function User:get(path, options) end

---@param path string
---@param options? throng.RequestOptions
---@return throng.Reply
function User:post(path, options) end

---@param path string
---@param options? throng.RequestOptions
---@return throng.Reply
function User:put(path, options) end

---@param path string
---@param options? throng.RequestOptions
---@return throng.Reply
function User:patch(path, options) end

---@param path string
---@param options? throng.RequestOptions
---@return throng.Reply
function User:delete(path, options) end

---@param path string
---@param options? throng.RequestOptions
---@return throng.Reply
function User:head(path, options) end

---@param method string
---@param path string
---@param options? throng.RequestOptions
---@return throng.Reply
function User:request(method, path, options) end

---Sends the requests at once, and returns their replies in the same order.
---@param requests throng.BatchEntry[]
---@return throng.Reply[]
function User:batch(requests) end

---Sends a request, and returns when the head of its reply has come.
---@param method string
---@param path string
---@param options? throng.StreamOptions
---@return throng.Stream
function User:stream(method, path, options) end

---@param path string A path on the class's host, or a ws:// or wss:// URL.
---@param options? throng.WebSocketOptions
---@return throng.Stream
function User:websocket(path, options) end

---@param address string tcp://HOST:PORT or tls://HOST:PORT.
---@param options? throng.TcpOptions
---@return throng.Stream
function User:connect(address, options) end

---Makes a unary gRPC call.
---@param api throng.Proto
---@param method string Such as "shop.Carts/Add".
---@param message? any
---@param options? throng.GrpcOptions
---@return throng.GrpcReply
function User:grpc(api, method, message, options) end

---Begins a streaming gRPC call.
---@param api throng.Proto
---@param method string
---@param options? throng.GrpcStreamOptions
---@return throng.Stream
function User:grpc_stream(api, method, options) end

---@param duration throng.Duration
function User:sleep(duration) end

---Times fn(u) under a name, and returns what it returns. It fails if anything in it does.
---@param name string
---@param fn fun(u: throng.User): ...
---@return any ...
function User:transaction(name, fn) end

---Counts a failure that belongs to no request, and ends the task or step.
---@param message? string
function User:fail(message) end

---Sends a form as a browser would.
---@param form throng.Form
---@param values? table<string, any> true ticks a box or presses a button; false leaves a field out.
---@param options? throng.RequestOptions
---@return throng.Reply
function User:submit(form, values, options) end

---The whole URL that a request for the path would go to.
---@param path? string
---@return string
function User:url(path) end

---@param name string
---@param url? string Default: any path on the class's host.
---@return string?
function User:cookie(name, url) end

---@param name string
---@param value throng.Scalar false deletes it.
---@param options? { url?: string, domain?: string, path?: string, secure?: boolean, max_age?: throng.Duration }
function User:set_cookie(name, value, options) end

---Forgets the resources that the user has fetched.
function User:clear_cache() end

---Forgets the user's cookies. Its connections stay.
function User:clear_cookies() end

---Ends this user. Its on_stop still runs.
function User:stop() end

---@class throng.Task
---@field name? string
---@field weight? number Default: 1.
---@field tags? string[]
---@field run fun(u: throng.User)

---@class throng.Step
---@field name string
---@field run fun(u: throng.User)
---@field depends_on? string[] Names of steps.
---@field depends_on_groups? string[] Names of step groups, or regexes for whole names.
---@field groups? string[]
---@field priority? integer Lower goes first, among steps that are ready.
---@field always_run? boolean Runs even if what it depends on failed or was skipped.

---@class throng.HttpOptions
---@field version? "1.1"|"2"
---@field connections? "per_user"|integer A number makes a pool of that many on each worker.
---@field keep_alive? boolean
---@field proxy? string
---@field ca_file? string
---@field client_cert? string|string[]
---@field client_key? string|string[]
---@field insecure? boolean Accepts any certificate.
---@field tls_min? "1.0"|"1.1"|"1.2"|"1.3" Default: "1.2".
---@field tls_max? "1.0"|"1.1"|"1.2"|"1.3"
---@field ciphers? string|string[] By OpenSSL's names.
---@field resolve? table<string, string|string[]> Addresses, or one other name, for "host" or "host:port".
---@field source_addresses? string[]

---@class throng.Wait

---@class throng.Class
---@field name? string
---@field weight? number Default: 1.
---@field fixed_count? integer This many users, filled before the weighted classes.
---@field host? string
---@field wait? throng.Duration|throng.Wait|fun(u: throng.User): throng.Duration?
---@field on_start? fun(u: throng.User)
---@field on_stop? fun(u: throng.User)
---@field tasks? throng.Task[] An iteration is one task, drawn by weight.
---@field steps? throng.Step[] An iteration is every step, in dependency order.
---@field tags? string[] For all of its tasks, or for its steps as a whole.
---@field parallel? boolean Runs all steps that are ready at once.
---@field http? throng.HttpOptions

---@class throng.Stage
---@field users? integer
---@field rate? throng.Rate
---@field over throng.Duration

---@class throng.Group
---@field name? string
---@field classes? string[]
---@field phase? "setup"|"main"|"teardown"
---@field depends_on? string[] Names of groups.
---@field users? integer
---@field ramp_up? throng.Duration
---@field spawn_rate? number Users a second.
---@field delay? throng.Duration
---@field duration? throng.Duration
---@field loops? integer Iterations for each user.
---@field iterations? integer Iterations for the whole cluster.
---@field rate? throng.Rate Iterations started, whatever the target does.
---@field max_users? integer
---@field arrivals? "even"|"poisson"
---@field stages? throng.Stage[]
---@field shape? fun(seconds: number): integer?, number? Users and spawn rate, or nil to end.
---@field on_error? "continue"|"next_iteration"|"stop_user"|"stop_test"|"stop_test_now"
---@field same_user? boolean false: fresh cookies and connections for each iteration.

---@class throng.Threshold
---@field [1] string Such as "p95 < 300ms".
---@field request? string A name, or "METHOD name"; * stands for any text.
---@field group? string
---@field check? string A check's label.
---@field step? string
---@field stream? string A name, or "PROTOCOL name"; * stands for any text.
---@field of? "first_message"|"gap"|"duration"|"sent"|"received" Which of the stream's figures.
---@field metric? string A transaction, timer, counter or gauge.
---@field window? throng.Duration It must hold in every such window.
---@field abort? boolean Stops the run once it is missed.

---@class throng.CsvOptions
---@field mode? "cycle"|"random"|"per_user"|"once"
---@field when_empty? "stop_user"|"stop_test" Unless it is set, the rows must last the run.
---@field delimiter? string
---@field encoding? string
---@field skip? integer Lines above the header.
---@field columns? string[] Names, for a file with no header.

---@class throng.Csv
local Csv = {}

---The next row for this user, by column name.
---@param u throng.User
---@return table<string, string>
function Csv:next(u) end

---@class throng.Counter
local Counter = {}

---@param amount? number Default: 1.
function Counter:add(amount) end

---@class throng.Gauge
local Gauge = {}

---@param value number
function Gauge:set(value) end

---@class throng.Timer
local Timer = {}

---@param time number|string Milliseconds, as r.time is, or text with units.
function Timer:record(time) end

---@class throng.Json
---@field null lightuserdata What JSON's null decodes to.
local json = {}

---@param value any
---@return string
function json.encode(value) end

---@param text string
---@return any value
---@return string? error
function json.decode(text) end

---Marks a table as an array, so that it encodes as [] when empty.
---@param list? table
---@return table
function json.array(list) end

---@class throng
---@field env table<string, string> The values given with -e.
---@field shared table<string, any> Written in the setup phase, then readable on every worker.
local throng = { json = json }

---Declares a class of users.
---@param class throng.Class
---@return string name
function throng.user(class) end

---Declares a group: which classes run, how many, and when.
---@param group throng.Group
---@return string name
function throng.group(group) end

---Declares a condition that the run must meet.
---@param threshold throng.Threshold|string
function throng.threshold(threshold) end

---@class throng.Monitor
---@field url string A Prometheus endpoint, which the master scrapes each second.
---@field name? string What results and thresholds call the metric or, without one, the endpoint.
---@field metric? string Without it, CPU, memory, disk and network are recognised.
---@field labels? table<string, string|number> Only series with these labels are added up.
---@field rate? boolean Follow the change each second. The default for a metric that ends in _total.
---@field insecure? boolean Accept any certificate.

---Follows the target's own metrics beside the load.
---@param monitor throng.Monitor
function throng.monitor(monitor) end

---A wait drawn evenly from a range.
---@param min throng.Duration
---@param max throng.Duration
---@return throng.Wait
function throng.between(min, max) end

---A wait that starts each iteration this long after the last one started.
---@param period throng.Duration
---@return throng.Wait
function throng.pacing(period) end

---@param path string Relative to the scenario.
---@param options? throng.CsvOptions
---@return throng.Csv
function throng.csv(path, options) end

---A file's content. Workers get the files that are read at load time, or named in a plain string.
---@param path string Relative to the scenario.
---@return string
function throng.file(path) end

---Loads a .proto file or a descriptor set. Call it at the top of the scenario.
---@param path string
---@param options? throng.ProtoOptions
---@return throng.Proto
function throng.proto(path, options) end

---Writes values as bytes, by a format of Lua 5.3's string.pack.
---@param format string
---@param ... any
---@return string bytes
function throng.pack(format, ...) end

---Reads values from bytes, and returns them and then the position of the first unread byte.
---@param format string
---@param bytes string
---@param position? integer From 1, or from the end if negative
---@return any ...
function throng.unpack(format, bytes, position) end

---@param name string
---@return throng.Counter
function throng.counter(name) end

---@param name string
---@return throng.Timer
function throng.timer(name) end

---A level over time, such as the length of a queue.
---@param name string
---@return throng.Gauge
function throng.gauge(name) end

---Writes a line to the worker's log.
---@param ... any
function throng.log(...) end

---Every match of a PCRE2 regex: [0] is the whole of it, and [1] onwards its groups.
---@param text string
---@param regex string
---@return table<integer, string|false>[]
function throng.matches(text, regex) end

---A signed JSON Web Token.
---@param claims table
---@param key string A secret for HS; a private key in PEM for RS and ES.
---@param algorithm? "HS256"|"HS384"|"HS512"|"RS256"|"RS384"|"RS512"|"ES256"|"ES384"|"ES512" Default: "HS256".
---@param header? table Further fields, such as kid.
---@return string
function throng.jwt(claims, key, algorithm, header) end

---A random version 4 UUID.
---@return string
function throng.uuid() end

---Seconds since 1970, with a fraction.
---@return number
function throng.now() end

---@param data string
---@return string
function throng.base64_encode(data) end

---@param text string
---@return string
function throng.base64_decode(text) end

---@param data string
---@return string
function throng.base64url_encode(data) end

---@param text string
---@return string
function throng.base64url_decode(text) end

---@param text string
---@return string
function throng.url_encode(text) end

---@param text string
---@return string
function throng.url_decode(text) end

---@param algorithm throng.Algorithm
---@param data string
---@param format? throng.Format Default: "hex".
---@return string
function throng.hash(algorithm, data, format) end

---@param algorithm throng.Algorithm
---@param key string
---@param data string
---@param format? throng.Format Default: "hex".
---@return string
function throng.hmac(algorithm, key, data, format) end

---@param data string
---@param format? throng.Format
---@return string
function throng.md5(data, format) end

---@param data string
---@param format? throng.Format
---@return string
function throng.sha1(data, format) end

---@param data string
---@param format? throng.Format
---@return string
function throng.sha256(data, format) end

---@param data string
---@param format? throng.Format
---@return string
function throng.sha512(data, format) end

return throng

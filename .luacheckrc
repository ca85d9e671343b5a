std = "luajit"
max_line_length = 100
exclude_files = { "build/", "**/node_modules/", "tests/fuzz/seeds/" }

-- Declarations for editors: their functions have no bodies.
files["worker/script/api/annotations.lua"] = { unused = false, max_line_length = false }

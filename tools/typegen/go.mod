module coracle/tools/typegen

go 1.25.0

"""Tables of text, as tools export them and people save them.

`text` opens a file, perhaps from one of the `containers`, and `splitting` deals its rows into tables of
`columns`. `headers` and `labels` say what those hold, by the `meanings` of their names, and `shapes` looks at
the contents where they cannot. `times`, `dates` and `numbers` read the cells, the first by a file's
`conventions`. All of them write `notes`, in the words of `say`.
"""

"""Tables of text, as tools export them and people save them.

`text` opens a file, and `splitting` deals its rows into tables of `columns`. `headers` and `labels` say what
those hold, and `shapes` looks at the contents where they cannot. `times`, `dates` and `numbers` read the
cells. All of them write `notes`, in the words of `say`.
"""

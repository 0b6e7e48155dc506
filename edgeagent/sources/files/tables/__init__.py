"""Tables of text, as tools export them and people save them.

`splitting` turns a file into tables of `columns`. `headers` and `labels` say what those hold, and `shapes`
looks at the contents where they cannot. `times`, `dates` and `numbers` read the cells.
"""

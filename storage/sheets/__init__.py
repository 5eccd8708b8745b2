"""The one reader of tables as people, spreadsheets and instruments save them.

Each line is data, part of the header, a note, or a row that is reported as left out. `lines` splits
a file into cells, `header` finds the columns, `labels` and `widths` judge each row that is unlike
the others, and `reading` puts these steps in order.
"""

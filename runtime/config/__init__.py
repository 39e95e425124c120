"""The config file, and the files that it names.

``documents`` reads a file, and names the line and the key of any fault. ``loading`` makes ``Settings`` of it, whose
tables are declared beside the checks that use them, and ``validation`` refuses what is well typed and still cannot
work. The tables that no check reads are here: ``hook``, ``notify`` and ``proxy``. ``coverage`` reports settings that
match nothing.
"""

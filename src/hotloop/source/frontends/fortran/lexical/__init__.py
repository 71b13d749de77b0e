"""From the bytes of either source form, through cpp, to statements and tokens."""

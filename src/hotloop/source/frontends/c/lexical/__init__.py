"""What only the text shows: tokens, macros, pragmas and skipped `#if` branches."""

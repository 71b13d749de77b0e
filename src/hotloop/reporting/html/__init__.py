"""The self-contained HTML reports. A module lays out the values, and a file of templates/ draws them."""

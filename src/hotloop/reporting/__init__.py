"""Results as people read them: terminal tables, HTML reports and the viewer."""

"""Turns a result's settings into build edits and files that can be committed, and proves them by a build."""

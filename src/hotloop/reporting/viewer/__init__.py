"""The web viewer. Python turns a survey into JSON, and the scripts in static/ draw it."""

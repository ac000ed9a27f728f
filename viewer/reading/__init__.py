"""The worklist, the reading form and the patient's history on screen."""

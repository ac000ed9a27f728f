"""The worklist, the way through it, the reader's form and the patient's history."""

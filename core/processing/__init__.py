"""Array functions, the steps made of them, and the runner of step graphs."""

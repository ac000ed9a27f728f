"""Score a task's exported models through the product's own reader, and write the card."""

"""A brain MR series as a volume: its outline, its lesions and their change."""

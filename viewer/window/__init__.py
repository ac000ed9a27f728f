"""The Qt window. It draws what `core.desk.Desk` knows and holds no knowledge of any task."""

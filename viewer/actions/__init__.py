"""Menus, keys and the commands behind them."""

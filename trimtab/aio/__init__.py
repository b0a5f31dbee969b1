"""Runs authors' `async def` functions, on event loops that last as long as the process."""

"""`trimtab plan`: one pass over live objects, with every write withheld."""

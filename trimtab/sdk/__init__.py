"""The classes that authors call. Import them from `trimtab`."""

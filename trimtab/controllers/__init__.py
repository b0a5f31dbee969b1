"""The controllers that ship with Trimtab. Each uses the public SDK only."""

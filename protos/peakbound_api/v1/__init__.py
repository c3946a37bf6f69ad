"""Version 1 of the contract: the `.proto` files and the stubs generated from them."""

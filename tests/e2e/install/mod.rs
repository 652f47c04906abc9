//! Installing, checking, updating and removing the shim.

//! Shows an agent's text to a person without letting it hide or pretend anything.

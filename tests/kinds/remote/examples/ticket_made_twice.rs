//! Makes a second ticket after an interrupted create.

remote::ticket!(careful: false);

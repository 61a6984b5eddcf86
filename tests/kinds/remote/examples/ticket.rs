//! Finds by its token what an interrupted create has made.

remote::ticket!(careful: true);

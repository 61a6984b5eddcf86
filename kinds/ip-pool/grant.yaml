# Its pools are kept in the state, which needs no grant.
{}

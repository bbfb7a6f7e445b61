package upstream

// Children returns how many children this replica has, those that are starting
// or ending included, and how many it may have.
func (u *Upstream) Children() (running, limit int) { return len(u.pool.slots), cap(u.pool.slots) }

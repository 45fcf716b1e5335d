package docker

func owningGroups([]string) []int { return nil }

package rewrite

import "slices"

// subtree is a node of a view tree that has no parent yet.
type subtree struct {
	node      int
	variables []int
	// slots gives its share of each of the root's slots.
	slots []int
}

// growBranches joins, each time, the two subtrees that leave the fewest variables: those keep
// the least, and join keys are summed away before group keys can multiply them.
func (b *treeBuilder) growBranches() {
	var open []subtree
	for i, leaf := range b.tree.Leaves {
		s := subtree{node: i}
		for _, binding := range leaf.Bindings {
			s.variables = append(s.variables, binding.Variable)
		}
		for _, sum := range b.sums {
			s.slots = append(s.slots, sum[i])
		}
		open = append(open, s)
	}
	for len(open) > 1 {
		i, j := b.bestPair(open)
		open[i] = b.branch(open[i], open[j], b.surviving(open, i, j))
		open = slices.Delete(open, j, j+1)
	}
}

func (b *treeBuilder) bestPair(open []subtree) (first, second int) {
	fewest := -1
	for i := range open {
		for j := i + 1; j < len(open); j++ {
			score := len(b.surviving(open, i, j))
			if common, _ := open[i].share(open[j]); len(common) == 0 {
				score += len(b.tree.Variables) + 1
			}
			if fewest < 0 || score < fewest {
				first, second, fewest = i, j, score
			}
		}
	}
	return first, second
}

func (s subtree) share(other subtree) (common, rest []int) {
	return split(s.variables, func(v int) bool { return slices.Contains(other.variables, v) })
}

// surviving lists the variables of two subtrees that are still wanted once they are joined.
func (b *treeBuilder) surviving(open []subtree, i, j int) (variables []int) {
	for _, v := range slices.Concat(open[i].variables, open[j].variables) {
		wanted := b.tree.Variables[v].Role != JoinKey
		for k, other := range open {
			wanted = wanted || k != i && k != j && slices.Contains(other.variables, v)
		}
		if wanted {
			intern(&variables, v, same)
		}
	}
	return variables
}

// branch adds a node. The root's slots are distinct products, so the last branch numbers them as b.sums does.
func (b *treeBuilder) branch(left, right subtree, variables []int) subtree {
	branch := Branch{Children: [2]int{left.node, right.node}}
	branch.On, branch.Rest[0] = left.share(right)
	_, branch.Rest[1] = right.share(left)
	joined := subtree{node: len(b.tree.Leaves) + len(b.tree.Branches), variables: variables}
	for s := range b.sums {
		joined.slots = append(joined.slots, intern(&branch.Products, [2]int{left.slots[s], right.slots[s]}, same))
	}
	b.tree.Branches = append(b.tree.Branches, branch)
	return joined
}

// Package tree is an immutable sequence that is searched and edited in
// logarithmic time. An edit copies one path and shares the rest.
//
// It is addressed by position, so the distance between two items is a
// subtraction. Each node is allocated at its exact size, where a general
// B-tree that is loaded in order leaves half of every node empty.
package tree

import (
	"iter"
	"slices"
	"sort"
	"sync/atomic"
)

// A node has at most this many items or links. One with under a quarter is joined to a neighbour.
const maxItems, maxLinks = 32, 16

// Tree is a sequence that its user keeps sorted. The zero value is empty. Edits
// return a new tree, so one is safe for concurrent use.
type Tree[T any] struct{ root *node[T] }

// node is a leaf, which has items, or a branch, which has links. It is never empty.
type node[T any] struct {
	items []T
	links []link[T]
	// memo is what [Memo] has computed from the items below the node.
	memo atomic.Value
}

type link[T any] struct {
	// first is the first item below child.
	first T
	child *node[T]
	// end counts the items below this link and those before it.
	end int
}

// Of returns a tree of a copy of items.
func Of[T any](items []T) Tree[T] { return rootOf(leaves(items)) }

// Len returns the number of items.
func (t Tree[T]) Len() int {
	if t.root == nil {
		return 0
	}
	return t.root.size()
}

// Height returns 0 for a tree that is one leaf, 1 for a branch of leaves, and so on. The tree must not be empty.
func (t Tree[T]) Height() (height int) {
	for n := t.root; n.links != nil; n = n.links[0].child {
		height++
	}
	return height
}

// Children yields the subtrees of a branch. An edit leaves all but one or two of them as they are.
func (t Tree[T]) Children(yield func(Tree[T]) bool) {
	for _, l := range t.root.links {
		if !yield(Tree[T]{l.child}) {
			return
		}
	}
}

// Items returns the items of a leaf, and nil for a branch. The caller must not change them.
func (t Tree[T]) Items() []T { return t.root.items }

// Memo returns what compute returned the first time that it was called for this subtree, in any tree that shares it.
// All calls for one item type must use the same M.
func Memo[T, M any](t Tree[T], compute func() *M) *M {
	if t.root.memo.Load() == nil {
		t.root.memo.CompareAndSwap(nil, compute())
	}
	return t.root.memo.Load().(*M)
}

// Search returns an item and its position, or else the position that it would
// take. Compare is negative for an item before the one sought, and zero for that one.
func (t Tree[T]) Search(compare func(T) int) (item T, at int, found bool) {
	n := t.root
	if n == nil {
		return item, 0, false
	}
	for n.links != nil {
		links := n.links
		i := sort.Search(len(links)-1, func(i int) bool { return compare(links[i+1].first) > 0 })
		at, n = at+n.start(i), links[i].child
	}
	low, high := 0, len(n.items)
	for low < high {
		middle := (low + high) / 2
		switch c := compare(n.items[middle]); {
		case c == 0:
			return n.items[middle], at + middle, true
		case c < 0:
			low = middle + 1
		default:
			high = middle
		}
	}
	return item, at + low, false
}

// At returns the item at a position, or the zero value if there is none.
func (t Tree[T]) At(at int) (item T) {
	if at < 0 || at >= t.Len() {
		return item
	}
	items, i := t.leaf(at)
	return items[i]
}

func (t Tree[T]) leaf(at int) ([]T, int) {
	n := t.root
	for n.links != nil {
		i := n.linkTo(at)
		at, n = at-n.start(i), n.links[i].child
	}
	return n.items, at
}

// Between yields the items at the positions in [from, to), forward or backward.
func (t Tree[T]) Between(from, to int, backward bool) iter.Seq[T] {
	return func(yield func(T) bool) {
		at, step := from, 1
		if backward {
			at, step = to-1, -1
		}
		for from <= at && at < to {
			items, i := t.leaf(at)
			for ; 0 <= i && i < len(items) && from <= at && at < to; i, at = i+step, at+step {
				if !yield(items[i]) {
					return
				}
			}
		}
	}
}

// Set returns the tree with the item at a position replaced.
func (t Tree[T]) Set(at int, item T) Tree[T] { return t.splice(at, 1, item) }

// Insert returns the tree with an item inserted at a position.
func (t Tree[T]) Insert(at int, item T) Tree[T] { return t.splice(at, 0, item) }

// Delete returns the tree without the item at a position.
func (t Tree[T]) Delete(at int) Tree[T] { return t.splice(at, 1) }

func (t Tree[T]) splice(at, remove int, add ...T) Tree[T] {
	if t.root == nil {
		return Of(add)
	}
	return rootOf(t.root.splice(at, remove, add))
}

// splice returns the nodes that replace n: none, one or two.
func (n *node[T]) splice(at, remove int, add []T) []*node[T] {
	if n.links == nil {
		var items [maxItems + 1]T
		return leaves(append(append(append(items[:0], n.items[:at]...), add...), n.items[at+remove:]...))
	}
	from := n.linkTo(at)
	to := from + 1
	edited := n.links[from].child.splice(at-n.start(from), remove, add)
	if len(edited) == 1 && edited[0].sparse() {
		if from > 0 {
			from--
			edited = join(n.links[from].child, edited[0])
		} else if to < len(n.links) {
			edited = join(edited[0], n.links[to].child)
			to++
		}
	}
	var buffer [maxLinks + 1]link[T]
	links := appendLinks(append(buffer[:0], n.links[:from]...), edited)
	return branches(appendShifted(links, n, to))
}

func join[T any](left, right *node[T]) []*node[T] {
	if left.links == nil {
		return leaves(slices.Concat(left.items, right.items))
	}
	return branches(appendShifted(slices.Clone(left.links), right, 0))
}

// appendShifted appends n.links[from:] and adjusts their counts, without reading their children.
func appendShifted[T any](links []link[T], n *node[T], from int) []link[T] {
	shift := endOf(links) - n.start(from)
	for _, l := range n.links[from:] {
		l.end += shift
		links = append(links, l)
	}
	return links
}

func appendLinks[T any](links []link[T], children []*node[T]) []link[T] {
	for _, child := range children {
		links = append(links, link[T]{child.first(), child, endOf(links) + child.size()})
	}
	return links
}

func rootOf[T any](level []*node[T]) Tree[T] {
	for len(level) > 1 {
		level = branches(appendLinks(nil, level))
	}
	if len(level) == 0 {
		return Tree[T]{}
	}
	root := level[0]
	for len(root.links) == 1 {
		root = root.links[0].child
	}
	return Tree[T]{root}
}

// leaves copies items into as few leaves as hold them, evenly.
func leaves[T any](items []T) []*node[T] {
	nodes := make([]*node[T], (len(items)+maxItems-1)/maxItems)
	for i := range nodes {
		nodes[i] = &node[T]{items: exact(items[i*len(items)/len(nodes) : (i+1)*len(items)/len(nodes)])}
	}
	return nodes
}

// branches is leaves for links.
func branches[T any](links []link[T]) []*node[T] {
	nodes := make([]*node[T], (len(links)+maxLinks-1)/maxLinks)
	for i := range nodes {
		from := i * len(links) / len(nodes)
		nodes[i] = &node[T]{links: exact(links[from : (i+1)*len(links)/len(nodes)])}
		for j, before := 0, endOf(links[:from]); j < len(nodes[i].links); j++ {
			nodes[i].links[j].end -= before
		}
	}
	return nodes
}

func exact[T any](items []T) []T { return append(make([]T, 0, len(items)), items...) }

func endOf[T any](links []link[T]) int {
	if len(links) == 0 {
		return 0
	}
	return links[len(links)-1].end
}

func (n *node[T]) size() int { return len(n.items) + endOf(n.links) }

func (n *node[T]) sparse() bool { return len(n.items) < maxItems/4 && len(n.links) < maxLinks/4 }

func (n *node[T]) first() T {
	if n.links == nil {
		return n.items[0]
	}
	return n.links[0].first
}

// start returns the position of the first item below link i.
func (n *node[T]) start(i int) int { return endOf(n.links[:i]) }

// linkTo returns the link that leads to a position, or the last for one beyond the end.
func (n *node[T]) linkTo(at int) (i int) {
	for i < len(n.links)-1 && n.links[i].end <= at {
		i++
	}
	return i
}

package dataset

import (
	"fmt"
	"slices"

	"example.com/parley/dataset/internal/rows"
)

// Rows of messages may form trees, in which each names the message that it answers.

var (
	parentKeys    = []string{"parent_id", "parent_message_id"}
	messageIDKeys = []string{"message_id", "id"}
)

// messageTrees holds such rows, which may come in any order.
type messageTrees struct {
	nodes []treeNode
	byID  map[string]int
}

type treeNode struct {
	numberedMessage
	id, parent string
}

func (t *messageTrees) add(rec rows.Record, m numberedMessage) error {
	node := treeNode{numberedMessage: m}
	if f := rec.Find(parentKeys...); f != nil && !f.IsNull() {
		node.parent = f.TrimZeroFraction().Plain()
	}
	for _, key := range slices.Backward(messageIDKeys) {
		if v, ok := rec.Get(key); ok {
			node.id = v.TrimZeroFraction().Plain()
		}
	}
	if _, taken := t.byID[node.id]; taken || node.id == "" {
		return fmt.Errorf("the rows are messages in a tree, but this one has no id of its own (keys found: %s); give each a message_id", rec.KeyList())
	}
	if t.byID == nil {
		t.byID = map[string]int{}
	}
	t.byID[node.id], t.nodes = len(t.nodes), append(t.nodes, node)
	return nil
}

// longestBranches returns a conversation for each tree, and how many messages lie on other branches.
func (t *messageTrees) longestBranches() (chats []*flatChat, leftOut int, err error) {
	var order []int // parents before their children
	children := make([][]int, len(t.nodes))
	for i, node := range t.nodes {
		if parent, found := t.byID[node.parent]; found {
			children[parent] = append(children[parent], i)
		} else {
			order = append(order, i)
		}
	}
	roots := len(order)
	for at := 0; at < len(order); at++ {
		order = append(order, children[order[at]]...)
	}
	if len(order) < len(t.nodes) {
		return nil, 0, fmt.Errorf("%d messages descend from a circle of parents; give each conversation a first message with no parent", len(t.nodes)-len(order))
	}
	length, next := make([]int, len(t.nodes)), make([]int, len(t.nodes))
	for _, i := range slices.Backward(order) {
		length[i], next[i] = 1, -1
		for _, child := range children[i] {
			if length[child] >= length[i] {
				length[i], next[i] = length[child]+1, child
			}
		}
	}
	leftOut = len(t.nodes)
	for _, root := range order[:roots] {
		c := &flatChat{chat: chat{line: t.nodes[root].line, id: t.nodes[root].id}}
		for i := root; i >= 0; i = next[i] {
			c.numbered = append(c.numbered, numberedMessage{Message: t.nodes[i].Message, line: t.nodes[i].line})
		}
		chats, leftOut = append(chats, c), leftOut-len(c.numbered)
	}
	return chats, leftOut, nil
}

package dataset

import (
	"errors"
	"fmt"
	"strconv"

	"example.com/parley/internal/words"
)

// readAdditions reads the value of a native row's key "parley".
func readAdditions(v value) (*additions, timeUnit, error) {
	a := new(additions)
	var unit timeUnit
	err := v.eachField("parley", func(name string, v value) error {
		if name != "time_unit" {
			return a.set(name, v)
		}
		var known bool
		if unit, known = timeUnitNamed(v.plain()); !known {
			return fmt.Errorf(`parley.time_unit is %v; write "s", "ms", "us" or "ns"`, v)
		}
		return nil
	})
	return a, unit, err
}

func (a *additions) set(name string, v value) (err error) {
	what := "parley." + name
	switch name {
	case "system":
		a.system, err = v.text(what)
	case "prefix":
		err = a.setPrefix(v, what)
	case "messages":
		a.messages, err = list(v, what, func(v value) (Message, error) { return readMessage(v, what+"[]") })
	case "reply", "recorded":
		err = a.readReply(v, what, name == "recorded")
	case "block_size":
		if a.blockSize, err = v.tokens(what); err == nil && a.blockSize == 0 {
			err = errors.New("parley.block_size is 0; write the tokens that each of hash_ids stands for")
		}
	case "reset":
		a.reset, err = v.boolean(what)
	case "cap":
		a.cap, err = v.boolean(what)
	case "think":
		a.think = new(unset)
		*a.think, err = v.duration(what)
	case "no_delay":
		a.noDelay, err = v.boolean(what)
	default:
		err = unknownKey("parley", name, "system, prefix, messages, reply, recorded, block_size, time_unit, reset, cap, think or no_delay")
	}
	return err
}

func (a *additions) readReply(v value, what string, live bool) error {
	if a.hasReply() {
		return errors.New("parley has both reply and recorded; keep one")
	}
	m, err := readMessage(v, what)
	a.setReply(m)
	a.live = live
	return err
}

// absorbAdditions moves into r what a row can hold by itself, so that a converted trace stays small.
func (r *row) absorbAdditions() {
	a := r.more
	if a == nil {
		return
	}
	r.blockSize, r.reset = a.blockSize, a.reset
	if a.system == "" && a.prefix == nil && a.messages == nil && !a.hasReply() && a.think == nil && !a.cap && !a.noDelay {
		r.more = nil
	}
}

// fitSizedBlocks checks the input of a row with parley.block_size, which may go on past its last block.
func (r *row) fitSizedBlocks() error {
	whole := int64(len(r.blocks)) * int64(r.blockSize)
	switch {
	case r.input == 0 && whole > maxTokens:
		return fmt.Errorf("hash_ids has %d ids; keep a turn within %d tokens", len(r.blocks), maxTokens)
	case r.input == 0:
		r.input = int32(whole)
	case int64(r.input) <= whole-int64(r.blockSize):
		return fmt.Errorf("input_length is %d, which ends before the last of %d hash_ids; give one id for every %d tokens",
			r.input, len(r.blocks), r.blockSize)
	}
	return nil
}

func (a *additions) setPrefix(v value, what string) error {
	prefix, err := readPart(v, what, &a.prefixRole)
	switch {
	case err != nil:
		return err
	case prefix == Part{}:
		return errors.New("parley.prefix is empty; give it text or tokens")
	case a.prefixRole != "" && a.prefixRole != "user" && a.prefixRole != "system":
		return fmt.Errorf(`parley.prefix.role is %q; write "user" or "system"`, a.prefixRole)
	}
	a.prefix = &prefix
	return nil
}

func readMessage(v value, what string) (Message, error) {
	var m Message
	var text string
	err := v.eachField(what, func(name string, v value) (err error) {
		switch name {
		case "role":
			m.Role, err = v.text(what + ".role")
		case "text":
			text, err = v.text(what + ".text")
		case "parts":
			m.Parts, err = list(v, what+".parts", func(v value) (Part, error) { return readPart(v, what+".parts[]", nil) })
		case "extra":
			var fields []field
			fields, err = v.appendFields(nil, what+".extra")
			m.Extra = object(fields)
		default:
			err = unknownKey(what, name, "role, text, parts or extra")
		}
		return err
	})
	switch {
	case err != nil:
		return m, err
	case m.Role == "":
		return m, fmt.Errorf(`%s has no role; add one, such as "role": "user"`, what)
	case text != "" && len(m.Parts) > 0:
		return m, fmt.Errorf("%s has both text and parts; keep one", what)
	case text != "":
		m.Parts = []Part{{Text: text}}
	case len(m.Parts) == 0:
		m.Parts = nil
	}
	return m, nil
}

// readPart reads a part. If role is not nil, the part may have one, which is stored there.
func readPart(v value, what string, role *string) (Part, error) {
	var p Part
	var tokens int32
	err := v.eachField(what, func(name string, v value) (err error) {
		switch {
		case name == "text":
			p.Text, err = v.text(what + ".text")
		case name == "tokens":
			tokens, err = v.tokens(what + ".tokens")
		case name == "key":
			p.Key, err = readKey(v, what+".key")
		case role == nil:
			err = unknownKey(what, name, "text, tokens or key")
		case name == "role":
			*role, err = v.text(what + ".role")
		default:
			err = unknownKey(what, name, "text, tokens, key or role")
		}
		return err
	})
	p.Tokens = int(tokens)
	switch {
	case err != nil:
		return p, err
	case p.Text != "" && (p.Tokens != 0 || p.Key != 0):
		return p, fmt.Errorf("%s has both text and a recipe (tokens, key); keep one", what)
	case p.Key != 0 && p.Tokens == 0:
		return p, fmt.Errorf("%s has a key but no length; add tokens", what)
	}
	return p, nil
}

// readKey reads a recipe's key: its digits, or any name that stands for one.
func readKey(v value, what string) (uint64, error) {
	name, err := v.id(what)
	if err != nil {
		return 0, err
	}
	if key, err := strconv.ParseUint(string(name), 10, 64); err == nil {
		return key, nil
	}
	return words.Key(string(name)), nil
}

func unknownKey(what, name, known string) error {
	return fmt.Errorf("%s has the unknown key %q; use %s", what, name, known)
}

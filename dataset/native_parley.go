package dataset

import (
	"errors"
	"fmt"
	"strconv"

	"example.com/parley/dataset/internal/rows"
	"example.com/parley/internal/words"
)

// readParleyKey reads the value of a native row's key "parley".
func readParleyKey(v rows.Value) (*rowDetails, rows.TimeUnit, error) {
	a := new(rowDetails)
	var unit rows.TimeUnit
	err := v.EachField("parley", func(f rows.Field) error {
		if f.Key() != "time_unit" {
			return a.set(f.Key(), f.Value)
		}
		var known bool
		if unit, known = rows.TimeUnitNamed(f.Plain()); !known {
			return fmt.Errorf(`parley.time_unit is %v; write "s", "ms", "us" or "ns"`, f.Value)
		}
		return nil
	})
	return a, unit, err
}

func (a *rowDetails) set(name string, v rows.Value) (err error) {
	what := "parley." + name
	switch name {
	case "system":
		a.system, err = v.Text(what)
	case "prefix":
		err = a.setPrefix(v, what)
	case "messages":
		a.messages, err = rows.List(v, what, func(v rows.Value) (Message, error) { return readMessage(v, what+"[]") })
	case "reply", "recorded":
		err = a.readReply(v, what, name == "recorded")
	case "block_size":
		if a.blockSize, err = v.Tokens(what); err == nil && a.blockSize == 0 {
			err = errors.New("parley.block_size is 0; write the tokens that each of hash_ids stands for")
		}
	case "reset":
		a.reset, err = v.Bool(what)
	case "cap":
		a.cap, err = v.Bool(what)
	case "think":
		a.think = new(unset)
		*a.think, err = v.Duration(what)
	case "no_delay":
		a.noDelay, err = v.Bool(what)
	case "spawn":
		a.editLinks().spawn, err = readIDs(v, what)
	case "await":
		a.editLinks().await, err = readIDs(v, what)
	case "fork":
		a.editLinks().fork, err = v.Bool(what)
	default:
		err = unknownKey("parley", name, "system, prefix, messages, reply, recorded, block_size, time_unit, reset, cap, think, no_delay, spawn, await or fork")
	}
	return err
}

func (a *rowDetails) readReply(v rows.Value, what string, live bool) error {
	if a.hasReply() {
		return errors.New("parley has both reply and recorded; keep one")
	}
	m, err := readMessage(v, what)
	a.setReply(m)
	a.live = live
	return err
}

// inlineDetails moves into r what a row can hold by itself, so that a converted trace stays small.
func (r *row) inlineDetails() {
	a := r.details
	if a == nil {
		return
	}
	r.blockSize, r.reset = a.blockSize, a.reset
	if a.system == "" && a.prefix == nil && a.messages == nil && !a.hasReply() && a.think == nil && !a.cap && !a.noDelay && a.links == nil {
		r.details = nil
	}
}

func (a *rowDetails) setPrefix(v rows.Value, what string) error {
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

func readMessage(v rows.Value, what string) (Message, error) {
	var m Message
	var text string
	err := v.EachField(what, func(f rows.Field) (err error) {
		switch name, v := f.Key(), f.Value; name {
		case "role":
			m.Role, err = v.Text(what + ".role")
		case "text":
			text, err = v.Text(what + ".text")
		case "parts":
			m.Parts, err = rows.List(v, what+".parts", func(v rows.Value) (Part, error) { return readPart(v, what+".parts[]", nil) })
		case "images":
			m.Pictures, err = new(pictureFiles).read(v, what+".images")
		case "extra":
			var fields []rows.Field
			fields, err = v.AppendFields(nil, what+".extra")
			m.Extra = rows.Object(fields)
		default:
			err = unknownKey(what, name, "role, text, parts, images or extra")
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
	return m, checkPlace(m)
}

// readPart reads a part. If role is not nil, the part may have one, which is stored there.
func readPart(v rows.Value, what string, role *string) (Part, error) {
	var p Part
	var tokens int32
	err := v.EachField(what, func(f rows.Field) (err error) {
		switch name, v := f.Key(), f.Value; {
		case name == "text":
			p.Text, err = v.Text(what + ".text")
		case name == "tokens":
			tokens, err = v.Tokens(what + ".tokens")
		case name == "key":
			p.Key, err = readKey(v, what+".key")
		case role == nil:
			err = unknownKey(what, name, "text, tokens or key")
		case name == "role":
			*role, err = v.Text(what + ".role")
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
func readKey(v rows.Value, what string) (uint64, error) {
	name, err := v.ID(what)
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

package calls

import (
	"slices"
	"time"

	"example.com/parley/dataset/internal/rows"
)

// optionalTime reads the first of the keys that r has. Exporters write an unknown time as 0 or as nothing.
func optionalTime(r rows.Record, keys ...string) (time.Time, error) {
	f := firstField(r, keys...)
	if f.Value == nil || f.Plain() == "0" {
		return time.Time{}, nil
	}
	return Time(f.Value, string(f.Name))
}

// firstField returns the field of the first of the keys whose value is neither null nor empty, or the zero Field.
func firstField(r rows.Record, keys ...string) rows.Field {
	for _, key := range keys {
		if f := r.Find(key); f != nil && !f.IsNull() && string(f.Value) != `""` {
			return *f
		}
	}
	return rows.Field{}
}

// nested returns the members of the object under the first of the keys. It may be written in a string.
func nested(r rows.Record, keys ...string) rows.Record {
	return rows.Record{Fields: embeddedJSON(firstField(r, keys...).Value).Members()}
}

// embeddedJSON returns the list or object that the string v holds, or else v.
func embeddedJSON(v rows.Value) rows.Value {
	if len(v) > 2 && v.IsString() && (v[1] == '[' || v[1] == '{') {
		if inner := rows.ParseJSON(v.Plain()); inner != nil {
			return inner
		}
	}
	return v
}

// firstItem returns the members of the first element of the list under key.
func firstItem(r rows.Record, key string) rows.Record {
	for item := range r.List(key).Children() {
		return rows.Record{Fields: item.Members()}
	}
	return rows.Record{}
}

// eachNested calls use with each object that r holds under one of the keys, alone or in a list.
func eachNested(r rows.Record, keys []string, use func(rows.Record) error) error {
	for _, f := range r.Fields {
		if !slices.Contains(keys, string(f.Folded)) {
			continue
		}
		items := slices.Values([]rows.Value{f.Value})
		if f.Value[0] == '[' {
			items = f.Children()
		}
		for item := range items {
			if item[0] != '{' {
				continue
			}
			fields, err := item.AppendFields(nil, string(f.Name))
			if err == nil {
				err = use(rows.Record{Fields: fields})
			}
			if err != nil {
				return item.Locate(err)
			}
		}
	}
	return nil
}

package calls

import (
	"slices"
	"time"

	"example.com/parley/dataset/internal/rows"
)

// optionalTime reads the first of the keys that r has. Exporters write an unknown time as 0 or as nothing.
func optionalTime(r rows.Record, keys ...string) (time.Time, error) {
	f := r.First(keys...)
	if f.Value == nil || f.Plain() == "0" {
		return time.Time{}, nil
	}
	return Time(f.Value, string(f.Name))
}

// nested returns the members of the object under the first of the keys. It may be written in a string.
func nested(r rows.Record, keys ...string) rows.Record {
	return rows.Record{Fields: rows.Embedded(r.First(keys...).Value).Members()}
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

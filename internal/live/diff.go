package live

import (
	"encoding/json"
	"sort"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// maxDiffDepth is the level below which a value is replaced whole. Each level reads its text once more.
const maxDiffDepth = 32

// diff returns the JSON Patch between two valid documents. It decodes nothing, and looks only into the values whose text differs.
func diff(before, after []byte) []byte {
	d := differ{patch: []byte{'['}}
	d.value("", string(before), string(after), 0)
	return append(d.patch, ']')
}

type differ struct{ patch []byte }

// emit adds an operation. The value is empty for a removal.
func (d *differ) emit(op, path, value string) {
	if len(d.patch) > 1 {
		d.patch = append(d.patch, ',')
	}
	quoted, err := json.Marshal(path)
	if err != nil {
		panic(err) // A string always encodes.
	}
	d.patch = append(append(d.patch, `{"op":"`+op+`","path":`...), quoted...)
	if value != "" {
		d.patch = append(append(d.patch, `,"value":`...), value...)
	}
	d.patch = append(d.patch, '}')
}

func (d *differ) value(path, before, after string, depth int) {
	switch alike := depth < maxDiffDepth && before[0] == after[0]; {
	case before == after:
	case alike && after[0] == '{':
		d.object(path, before, after, depth+1)
	case alike && after[0] == '[':
		d.list(path, elementsOf(before), elementsOf(after), depth+1)
	default:
		d.emit("replace", path, after)
	}
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

func (d *differ) object(path, before, after string, depth int) {
	old := map[string]string{}
	for key, value := range gjson.Parse(before).ForEach {
		old[key.Str] = value.Raw
	}
	for key, value := range gjson.Parse(after).ForEach {
		switch was := old[key.Str]; was {
		case value.Raw:
		case "":
			d.emit("add", path+"/"+pointerEscapes.Replace(key.Str), value.Raw)
		default:
			d.value(path+"/"+pointerEscapes.Replace(key.Str), was, value.Raw, depth)
		}
		delete(old, key.Str)
	}
	if len(old) == 0 {
		return
	}
	for key := range gjson.Parse(before).ForEach {
		if old[key.Str] != "" {
			d.emit("remove", path+"/"+pointerEscapes.Replace(key.Str), "")
		}
	}
}

func elementsOf(list string) (elements []string) {
	for _, element := range gjson.Parse(list).ForEach {
		elements = append(elements, element.Raw)
	}
	return elements
}

// list keeps the elements that both have in the same order, so a row that enters a sorted page
// is one operation. Between those it compares by position.
func (d *differ) list(path string, before, after []string, depth int) {
	// The patch so far turns before[:i] into after[:j].
	i, j := 0, 0
	at := func() string { return path + "/" + strconv.Itoa(j) }
	for _, kept := range append(align(before, after), pair{len(before), len(after)}) {
		for ; i < kept.before && j < kept.after; i, j = i+1, j+1 {
			d.value(at(), before[i], after[j], depth)
		}
		for ; i < kept.before; i++ {
			d.emit("remove", at(), "")
		}
		for ; j < kept.after; j++ {
			d.emit("add", at(), after[j])
		}
		i, j = i+1, j+1
	}
}

// pair is the positions of one element in two lists.
type pair struct{ before, after int }

// align returns the longest ascending series of the elements that occur once in each list, as patience diff does.
// It also keeps the end that the lists have in common.
func align(before, after []string) []pair {
	common := 0
	for common < min(len(before), len(after)) && before[len(before)-1-common] == after[len(after)-1-common] {
		common++
	}
	before, after = before[:len(before)-common], after[:len(after)-common]
	inBefore, inAfter := uniquePositions(before), uniquePositions(after)
	var pairs []pair
	for i, element := range before {
		if j, found := inAfter[element]; found && j >= 0 && inBefore[element] >= 0 {
			pairs = append(pairs, pair{i, j})
		}
	}
	pairs = longestAscending(pairs)
	for k := range common {
		pairs = append(pairs, pair{len(before) + k, len(after) + k})
	}
	return pairs
}

// uniquePositions returns the position of each element, or -1 for one that is repeated.
func uniquePositions(elements []string) map[string]int {
	positions := make(map[string]int, len(elements))
	for i, element := range elements {
		if _, repeated := positions[element]; repeated {
			i = -1
		}
		positions[element] = i
	}
	return positions
}

// longestAscending returns the longest subsequence in which the later positions ascend.
func longestAscending(pairs []pair) []pair {
	// ends[n] is the pair that best ends a series of n+1, and previous has the one before each pair in its series.
	var ends []int
	previous := make([]int, len(pairs))
	for i, p := range pairs {
		n := sort.Search(len(ends), func(n int) bool { return pairs[ends[n]].after > p.after })
		if n > 0 {
			previous[i] = ends[n-1]
		}
		if n == len(ends) {
			ends = append(ends, i)
		}
		ends[n] = i
	}
	series := make([]pair, len(ends))
	for n := len(ends) - 1; n >= 0; n-- {
		series[n] = pairs[ends[n]]
		if n > 0 {
			ends[n-1] = previous[ends[n]]
		}
	}
	return series
}

package expression

import (
	"encoding/base64"
	"fmt"
	"reflect"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

var (
	adapter   = types.DefaultTypeAdapter
	emptyList = types.NewRefValList(adapter, nil)
	emptyMap  = types.NewRefValMap(adapter, nil)
)

func rootValue(object runtime.Object) ref.Val {
	if untyped, ok := object.(runtime.Unstructured); ok {
		return adapter.NativeToValue(untyped.UnstructuredContent())
	}
	v := reflect.ValueOf(object)
	return &structValue{schemaOf(v.Type()), v.Elem()}
}

// read converts a Go value of the schema's type. It leaves structs unconverted
// until their fields are selected.
func (s *schema) read(m meter, v reflect.Value) ref.Val {
	v = reflect.Indirect(v)
	if !v.IsValid() {
		return types.NullValue
	}
	switch s.class {
	case classBool:
		return types.Bool(v.Bool())
	case classNumber:
		return types.Int(v.Int())
	case classString:
		return types.String(v.String())
	case classBytes:
		m.charge(v.Len() / bytesPerCopyUnit)
		return types.String(base64.StdEncoding.EncodeToString(v.Bytes()))
	case classIntOrString:
		return readIntOrString(v.Interface().(intstr.IntOrString))
	case classQuantity:
		return newQuantity(v.Interface().(resource.Quantity))
	case classTime:
		return readTime(v)
	case classList:
		return s.readList(m, v)
	case classMap:
		return s.readMap(m, v)
	case classStruct:
		return &structValue{s, v}
	default:
		return readJSON(m, v)
	}
}

func readIntOrString(value intstr.IntOrString) ref.Val {
	if value.Type == intstr.String {
		return types.String(value.StrVal)
	}
	return types.Int(value.IntVal)
}

func readTime(v reflect.Value) ref.Val {
	t, ok := reflect.TypeAssert[metav1.Time](v)
	if !ok {
		t.Time = v.Interface().(metav1.MicroTime).Time
	}
	if t.IsZero() {
		return types.NullValue
	}
	return types.Timestamp{Time: t.UTC()}
}

func (s *schema) readList(m meter, v reflect.Value) ref.Val {
	m.charge(v.Len() / itemsPerUnit)
	items := make([]ref.Val, v.Len())
	for i := range items {
		items[i] = s.elem.read(m, v.Index(i))
	}
	return types.NewRefValList(adapter, items)
}

func (s *schema) readMap(m meter, v reflect.Value) ref.Val {
	if texts, ok := reflect.TypeAssert[map[string]string](v); ok {
		return types.NewStringStringMap(adapter, texts)
	}
	m.charge(v.Len() / itemsPerUnit)
	entries := make(map[ref.Val]ref.Val, v.Len())
	for key, value := range v.Seq2() {
		entries[types.String(key.String())] = s.elem.read(m, value)
	}
	return types.NewRefValMap(adapter, entries)
}

// readJSON reads a value that has its own encoding, such as a RawExtension.
func readJSON(m meter, v reflect.Value) ref.Val {
	encoded, err := utiljson.Marshal(v.Interface())
	if err != nil {
		return types.WrapErr(err)
	}
	m.charge(len(encoded) / bytesPerCopyUnit)
	var decoded any
	err = utiljson.Unmarshal(encoded, &decoded)
	if err != nil {
		return types.WrapErr(err)
	}
	return adapter.NativeToValue(decoded)
}

// unset returns what a field reads as when it is not set.
func (f *field) unset() ref.Val {
	switch class := f.schema.class; {
	case class == classBool:
		return types.Bool(f.trueWhenUnset)
	case class == classStruct:
		return &structValue{schema: f.schema}
	case f.pointer:
		return types.NullValue
	case class == classNumber:
		return types.IntZero
	case class == classString || class == classBytes:
		return types.String("")
	case class == classList:
		return emptyList
	case class == classMap:
		return emptyMap
	default:
		return types.NullValue
	}
}

// isSet reports whether the object's JSON has a value other than null for the field, which holds v.
func (f *field) isSet(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Pointer:
		return !v.IsNil()
	case reflect.Slice, reflect.Map:
		return !v.IsNil() && (v.Len() > 0 || !f.omitsZero)
	default:
		return !f.omitsZero || !v.IsZero()
	}
}

// structValue is a Go struct in an expression. An unset one is null, but
// remembers its type, so that each of its fields reads as unset.
type structValue struct {
	schema *schema
	// value is not valid if the struct is unset.
	value reflect.Value
}

var structType = types.NewOpaqueType("object")

// field returns what a field reads as, and whether it is set. One that the
// type lacks is null: it belongs to another kind in the same list.
func (s *structValue) field(m meter, name string) (value ref.Val, set bool) {
	f := s.schema.fields[name]
	if f == nil {
		return types.NullValue, false
	}
	if !s.value.IsValid() {
		return f.unset(), false
	}
	v := s.value.FieldByIndex(f.index)
	if !f.isSet(v) {
		return f.unset(), false
	}
	value = f.schema.read(m, v)
	return value, !isNull(value)
}

// structToMap converts a struct to CEL's own types: to null, or to a map of
// the fields that are set. It returns any other value as it is.
func structToMap(m meter, value ref.Val) ref.Val {
	s, ok := value.(*structValue)
	if !ok {
		return value
	}
	if !s.value.IsValid() {
		return types.NullValue
	}
	m.charge(1 + len(s.schema.fields)/itemsPerUnit)
	entries := map[ref.Val]ref.Val{}
	for name := range s.schema.fields {
		if value, set := s.field(m, name); set {
			entries[types.String(name)] = value
		}
	}
	return types.NewRefValMap(adapter, entries)
}

func isNull(value ref.Val) bool { return value.Type() == types.NullType }

// Type implements [ref.Val].
func (s *structValue) Type() ref.Type {
	if !s.value.IsValid() {
		return types.NullType
	}
	return structType
}

// Value implements [ref.Val].
func (s *structValue) Value() any { return s }

// Equal implements [ref.Val].
func (s *structValue) Equal(other ref.Val) ref.Val { return types.Bool(equal(meter{}, s, other)) }

// ConvertToType implements [ref.Val].
func (s *structValue) ConvertToType(to ref.Type) ref.Val {
	return structToMap(meter{}, s).ConvertToType(to)
}

// ConvertToNative implements [ref.Val].
func (s *structValue) ConvertToNative(to reflect.Type) (any, error) {
	return nil, fmt.Errorf("cannot convert %s to %v", s.schema.name, to)
}

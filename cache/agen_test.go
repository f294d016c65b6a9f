package cache_test
import ("encoding/json";"os";"testing";"time"
"github.com/stretchr/testify/require"
corev1 "k8s.io/api/core/v1"
"github.com/fleetgraph/fleetgraph/cache"
"github.com/fleetgraph/fleetgraph/internal/kinds")
func TestAGen(t *testing.T){
 var p corev1.Pod
 require.NoError(t,json.Unmarshal([]byte(`{"metadata":{"name":"web-1","namespace":"shop","uid":"uid-1","resourceVersion":"41","creationTimestamp":"2023-11-01T00:00:00Z","labels":{"app":"web"},"ownerReferences":[{"apiVersion":"apps/v1","kind":"ReplicaSet","name":"web","uid":"uid-0","controller":true}]},"spec":{"nodeName":"worker","containers":[{"name":"app","image":"web:1","resources":{"requests":{"cpu":"2","memory":"1024"}}}]},"status":{"phase":"Running","containerStatuses":[{"name":"app","restartCount":3,"ready":true,"state":{"running":{}}}]}}`),&p))
 r,err:=kinds.Pod.Pack(new(cache.Packer),&p); require.NoError(t,err)
 w,get:=newCluster(cache.Options{})
 w.Replace(pods,[]*cache.Record{r},ready)
 w.SetCheckpoint(pods,cache.Checkpoint{APIVersion: "v1", ResourceVersion: "42"})
 w.SetSamples(pods,cache.NewSamples([]cache.Sample{{Key:*r.Key,At:1700000000,Used:amount(1,512),Containers:[]cache.ContainerSample{{Name:"app",Used:amount(1,512)}}}}))
 w.SetContact(time.Unix(1700000000,0))
 w.EditStatus(func(s *cache.ClusterStatus){s.State,s.Message,s.Version=cache.Stale,"no answer","v1.34.1"
 s.Catalog=&cache.Catalog{Kinds:map[cache.Kind]cache.ServedKind{pods:{Version: "v1", Resource: "pods", Namespaced: true, ShortNames: []string{"po"}, Verbs: []string{"list"},Columns: []cache.Column{{Name: "Size", JSONPath: ".spec.size", Priority: 1}}}}}})
 w.Commit()
 f:=map[string][]byte{}; storeOps(t,f,cache.NewExporter(nil).Next(get()))
 b,_:=json.MarshalIndent(f,"","  "); os.WriteFile("testdata/fields-v1.json",append(b,10),0o644)
}

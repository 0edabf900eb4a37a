//go:build fleet && linux

package fleet

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

// runSpark runs the script in spark-sql, on a master and two workers that listen on loopback alone.
func runSpark(t *testing.T, script string, relations []string, out string) {
	const host, quick = "127.0.0.1", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
	scratch, port := t.TempDir(), rig.ReservePort(t)
	spark := func(argv ...string) *rig.Process {
		return rig.Start(t, append([]string{"env", "-C", scratch, "SPARK_LOCAL_IP=" + host, "SPARK_LOCAL_HOSTNAME=" + host, "SPARK_LOCAL_DIRS=" + scratch,
			"SPARK_DAEMON_JAVA_OPTS=-Dspark.master.rest.enabled=false " + quick}, argv...)...)
	}
	url := rig.URL("spark", port)
	master := spark("spark-class", "org.apache.spark.deploy.master.Master", "--host", host, "--port", fmt.Sprint(port), "--webui-port", "0")
	master.WaitUntil("Spark's master", func() bool { return strings.Contains(master.Log(), "New state: ALIVE") })
	workers := []string{t.TempDir(), t.TempDir()}
	for _, dir := range workers {
		spark("spark-class", "org.apache.spark.deploy.worker.Worker", "--host", host, "--webui-port", "0", "--cores", "1", "--memory", "1g", "--work-dir", dir, url)
	}
	master.WaitUntil("Spark's workers", func() bool { return strings.Count(master.Log(), "Registering worker") >= len(workers) })

	for _, relation := range relations {
		script += fmt.Sprintf("INSERT OVERWRITE DIRECTORY %s USING parquet SELECT * FROM %s;\n", rig.Quote(filepath.Join(out, relation)), relation)
	}
	argv := []string{"spark-sql", "--master", url, "--driver-java-options", quick}
	for _, setting := range []string{
		"ui.enabled=false", "driver.host=" + host, "executorEnv.SPARK_LOCAL_IP=" + host, "executor.extraJavaOptions=" + quick,
		"cores.max=2", "scheduler.minRegisteredResourcesRatio=1", "sql.catalogImplementation=in-memory",
		"sql.shuffle.partitions=4", "sql.parquet.outputTimestampType=TIMESTAMP_MICROS",
	} {
		argv = append(argv, "--conf", "spark."+setting)
	}
	driver := spark(append(argv, "-f", rig.Write(t, "fleet.sql", script))...)
	// On a busy machine this outlasts the rig's patience, so only the test's own time-out bounds it.
	for !driver.Ended() {
		time.Sleep(100 * time.Millisecond)
	}
	driver.Output()
	for _, dir := range workers {
		if !slices.ContainsFunc(rig.Files(dir), func(log string) bool { return strings.Contains(rig.Read(t, log), "Finished task") }) {
			t.Fatal("a worker ran no task")
		}
	}
}

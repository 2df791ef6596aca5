//! Advancing the clock.

use coracle::{Cluster, Fault};
use coracle_object::{Value, value};
use coracle_parity::Request;

use crate::rig::{HOUR, Rig, pod_template};

const JOBS: &str = "/apis/batch/v1/namespaces/default/jobs";

#[test]
fn an_hour_runs_a_cron_job_of_every_ten_minutes_six_times_each_at_its_time() {
    let rig = Rig::of(Cluster::builder().nodes(1));
    // To the middle of a gap, so that real time cannot carry the test into a seventh run.
    let seconds = rig.cluster.now().duration_since(std::time::UNIX_EPOCH).unwrap().as_secs();
    rig.advance(std::time::Duration::from_secs(900 - seconds % 600));
    let job = value!({ "spec": { "template": pod_template(Value::Null, "Never") } });
    let spec = value!({ "schedule": "*/10 * * * *", "successfulJobsHistoryLimit": 10, "jobTemplate": job });
    rig.create("/apis/batch/v1/namespaces/default/cronjobs", value!({ "metadata": { "name": "tick" }, "spec": spec }));
    rig.advance(HOUR);

    let jobs = rig.get(JOBS).body;
    assert_eq!(jobs["items"].items().len(), 6);
    for job in jobs["items"].items() {
        let due = job["metadata"]["annotations"]["batch.kubernetes.io/cronjob-scheduled-timestamp"].time().unwrap();
        let finished = job["status"]["completionTime"].time().unwrap();
        assert!(due <= job.meta().created() && finished.duration_since(due).as_secs() < 120, "{job}");
    }
}

#[test]
fn tokens_expire_by_the_clock_while_certificates_outlast_any_advance() {
    let rig = Rig::running("service-accounts");
    let issued = rig.create("/api/v1/namespaces/default/serviceaccounts/default/token", value!({ "spec": {} }));
    let is_valid = || {
        let review = value!({ "spec": { "token": &issued["status"]["token"] } });
        rig.create("/apis/authentication.k8s.io/v1/tokenreviews", review)["status"]["authenticated"].bool()
    };
    assert!(is_valid());
    rig.advance(HOUR * 24 * 365 * 20);
    assert!(!is_valid());
    let newcomer = coracle_parity::Client::from_kubeconfig(rig.cluster.kubeconfig()).unwrap();
    assert_eq!(newcomer.expect(&Request::new("GET", "/coracle/v1/clock")).unwrap()["offset"], "175200h");
}

#[test]
fn a_bad_advance_is_refused_and_moves_nothing() {
    let rig = Rig::running("none");
    for (body, cause) in [
        (value!({ "duration": "-1h" }), "negative"),
        (value!({ "duration": 5 }), "no length of time"),
        (value!({ "duration": "40000d" }), "100 years"),
        (value!({ "by": "1h" }), "unknown field"),
        (value!({}), "say how far"),
    ] {
        let reply = rig.send("POST", "/coracle/v1/clock/advance", body);
        assert!(reply.code == 400 && reply.body["message"].str().contains(cause), "{}", reply.body);
    }
    assert_eq!(rig.get("/coracle/v1/clock").body["offset"], "0s");
}

#[test]
fn a_cluster_with_a_data_folder_has_no_clock_and_no_faults_unless_it_asks() {
    let folder = tempfile::tempdir().unwrap();
    let builder = Cluster::builder().nodes(0).controllers("none").data_dir(folder.path());
    let rig = Rig::of(builder.clone());
    let refusals =
        [rig.runtime.block_on(rig.cluster.advance_clock(HOUR)).err(), rig.cluster.add_fault(Fault::conflict()).err()];
    assert!(refusals.into_iter().all(|error| error.unwrap().to_string().contains("in a data folder")));
    rig.settle();
    drop(rig);
    Rig::of(builder.test_controls(true)).advance(HOUR);
}

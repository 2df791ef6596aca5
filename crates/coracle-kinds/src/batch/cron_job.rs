//! CronJob.

use coracle_object::{Value, names};
use jiff::tz::TimeZone;

use super::{Schedule, job_spec, time_zone};
use crate::apps::workload::{self, CONTAINERS, IMAGES, SELECTOR};
use crate::check::{At, metadata};
use crate::group::TypeDefault;
use crate::table::{AGE, Column, NAME, age, of_containers, or_none};
use crate::{Kind, Part, Write};

pub(super) static KIND: Kind = Kind {
    api_version: "batch/v1",
    name: "CronJob",
    generation: &["spec"],
    prepare: |cron, write| {
        let write = Write { old: write.old.at("spec.jobTemplate"), ..*write };
        cron.edit("spec", |spec| spec.edit("jobTemplate", |job| workload::prepare_template(job, &write)));
    },
    validate_create: |cron, _| {
        metadata::standard(cron, names::dns_subdomain);
        validate_spec(cron.field("spec"));
        // A Job's name adds eleven characters, and must fit a label.
        cron.down("metadata.name").ensure(cron.meta().name().len() <= 52, "must be no more than 52 characters");
    },
    validate_update: |cron, _| {
        metadata::standard_update(cron);
        validate_spec(cron.field("spec"));
    },
    warn: |cron, write| {
        workload::warn_of_name(cron, write);
        workload::new_spec(cron).down("jobTemplate.spec").with(job_spec::warn);
    },
    parts: &[Part { validate: |_, _| {}, ..Part::STATUS }],
    columns: &[
        NAME,
        Column::string("Schedule", "When it starts a Job.", |cron, _| cron.at("spec.schedule").clone()),
        Column::string("Timezone", "The zone of the schedule.", |cron, _| or_none(cron.at("spec.timeZone").str())),
        Column::typed("boolean", "Suspend", "Whether it starts no Jobs for now.", |cron, _| {
            if cron.at("spec.suspend").bool() { "True" } else { "False" }.into()
        }),
        Column::integer("Active", "The Jobs that are running.", |cron, _| {
            cron.at("status.active").items().len().into()
        }),
        Column::string("Last Schedule", "The time since it last started a Job.", |cron, now| {
            let last = cron.at("status.lastScheduleTime");
            if last.is_set() { age(last, now).into() } else { "<none>".into() }
        }),
        AGE,
        Column { cell: |cron, _| of_containers(job(cron), "name"), ..CONTAINERS },
        Column { cell: |cron, _| of_containers(job(cron), "image"), ..IMAGES },
        Column { cell: |cron, _| workload::selector_cell(&job(cron)["selector"]), ..SELECTOR },
    ],
    ..Kind::BASE
};

pub(super) const DEFAULTS: &[TypeDefault] = &[("batch.v1.CronJobSpec", |spec| {
    spec.set_default("concurrencyPolicy", "Allow");
    spec.set_default("suspend", false);
    spec.set_default("successfulJobsHistoryLimit", 3);
    spec.set_default("failedJobsHistoryLimit", 1);
})];

fn job(cron: &Value) -> &Value {
    cron.at("spec.jobTemplate.spec")
}

fn validate_spec(spec: At) {
    let schedule = spec.field("schedule").required();
    schedule.is(|text| Schedule::parse(text, TimeZone::UTC).err().into_iter().collect());
    schedule.ensure(!schedule.str().contains("TZ"), "cannot use TZ or CRON_TZ in schedule, use timeZone field instead");
    spec.field("startingDeadlineSeconds").non_negative();
    spec.field("timeZone").if_set().if_changed().is(|name| match name {
        "" => vec!["timeZone must be nil or non-empty string".to_owned()],
        "Local" => vec![NOT_LOCAL.to_owned()],
        _ => {
            let local = name.eq_ignore_ascii_case("Local").then(|| NOT_LOCAL.to_owned());
            local.into_iter().chain(time_zone(name).err()).collect()
        }
    });
    spec.field("concurrencyPolicy").one_of(&["Allow", "Forbid", "Replace"]);
    let job = spec.down("jobTemplate.spec").with(job_spec::validate);
    job.field("selector").if_set().invalid("`selector` will be auto-generated");
    job.field("manualSelector").optional().unsupported(&["nil", "false"]);
    workload::none_negative(spec, &["successfulJobsHistoryLimit", "failedJobsHistoryLimit"]);
}

const NOT_LOCAL: &str = "timeZone must be an explicit time zone as defined in https://www.iana.org/time-zones";

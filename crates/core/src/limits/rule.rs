use std::collections::BTreeMap;
use std::ops::Range;
use std::str::FromStr;
use std::time::Duration;

use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::{Blocked, Check, Exceeded, Window};
use crate::{Category, Moment, Period};

/// A number's history holds one entry for each counted send, so counts must stay small.
const LARGEST_COUNT: u32 = 1000;

/// A named time zone. The zone data is built in, so the host's zone and files play no part.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Zone(TimeZone);

impl Zone {
    pub fn shanghai() -> Self {
        "Asia/Shanghai".parse().unwrap_or(Self(TimeZone::fixed(jiff::tz::offset(8))))
    }

    pub fn name(&self) -> &str {
        self.0.iana_name().unwrap_or("UTC")
    }

    pub fn time_zone(&self) -> &TimeZone {
        &self.0
    }

    /// The calendar day that holds `moment`, from midnight to midnight.
    pub fn day_of(&self, moment: Moment) -> Range<Moment> {
        let local = moment.timestamp().to_zoned_datetime(self.0.clone());
        let start = local.start_of_day().map_or(moment, |start| start.timestamp().into());
        let end = local.tomorrow().and_then(|tomorrow| tomorrow.start_of_day());
        start..end.map_or(start + Duration::from_secs(86_400), |end| end.timestamp().into())
    }
}

impl FromStr for Zone {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let unknown = |_| format!("{name:?} is not a time zone, such as \"Asia/Shanghai\"");
        TimeZone::get(name.trim()).map(Self).map_err(unknown)
    }
}

impl TryFrom<String> for Zone {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl From<Zone> for String {
    fn from(zone: Zone) -> Self {
        zone.name().to_owned()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dimension {
    Category,
    App,
    Template,
}

/// The message that rules are applied to.
#[derive(Clone, Copy, Debug)]
pub struct Subject<'a> {
    pub app: &'a str,
    pub template: &'a str,
    pub category: Category,
}

impl Subject<'_> {
    /// Whether a rule with these lists covers it. An empty list covers everything.
    pub(crate) fn is_among(
        self,
        categories: &[Category],
        apps: &[String],
        templates: &[String],
    ) -> bool {
        let listed = |names: &[String], name| names.is_empty() || names.iter().any(|n| n == name);
        (categories.is_empty() || categories.contains(&self.category))
            && listed(apps, self.app)
            && listed(templates, self.template)
    }
}

/// A limit on each number: a `gap`, a `count` in a rolling `window`, or a count `per_day`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rule {
    pub gap: Option<Period>,
    pub count: Option<u32>,
    pub window: Option<Period>,
    pub per_day: Option<u32>,
    pub zone: Option<Zone>,
    /// The rule covers only these, where any are listed.
    pub categories: Vec<Category>,
    pub apps: Vec<String>,
    pub templates: Vec<String>,
    /// Counts separately for each of these.
    pub by: Vec<Dimension>,
    /// Gives the reservation back when the message fails without having been sent.
    pub release_on_failure: bool,
    pub disabled: bool,
}

impl Rule {
    /// The count, its window, and the reason given when it is reached.
    pub(crate) fn measure(&self) -> Result<(u32, Window, &'static str), String> {
        let measure = match (self.gap, self.count, self.window, self.per_day, &self.zone) {
            (Some(gap), None, None, None, None) => (1, Window::Rolling(gap.0), "PHONE_COOLDOWN"),
            (None, Some(count), Some(window), None, None) => {
                (count, Window::Rolling(window.0), "PHONE_WINDOW_LIMIT")
            }
            (None, None, None, Some(count), zone) => {
                let zone = zone.clone().unwrap_or_else(Zone::shanghai);
                (count, Window::Day(zone), "PHONE_DAILY_LIMIT")
            }
            _ => return Err("give `gap`, or `count` and `window`, or `per_day` and `zone`".into()),
        };
        match &measure {
            (0, ..) | (_, Window::Rolling(Duration::ZERO), _) => {
                Err("a limit cannot be zero; `disabled = true` turns a rule off".into())
            }
            (count, ..) if *count > LARGEST_COUNT => {
                Err(format!("the largest count for one number is {LARGEST_COUNT}"))
            }
            _ => Ok(measure),
        }
    }

    fn covers(&self, subject: Subject<'_>) -> bool {
        subject.is_among(&self.categories, &self.apps, &self.templates)
    }
}

/// The catalog's rules, ready to apply.
#[derive(Clone, Debug)]
pub struct Rules {
    rules: Vec<Active>,
    codes_apart: bool,
}

#[derive(Clone, Debug)]
struct Active {
    name: String,
    rule: Rule,
    count: u32,
    window: Window,
    reason: &'static str,
}

impl Rules {
    /// The two rules that hold unless the catalog has its own of the same name.
    pub(crate) fn defaults() -> [(&'static str, Rule); 2] {
        [
            ("cooldown", Rule { gap: Some(Period::secs(60)), ..Rule::default() }),
            ("daily", Rule { per_day: Some(10), zone: Some(Zone::shanghai()), ..Rule::default() }),
        ]
    }

    pub(crate) fn new(rules: &BTreeMap<String, Rule>, codes_apart: bool) -> Self {
        let active = rules.iter().filter(|(_, rule)| !rule.disabled).filter_map(|(name, rule)| {
            let (count, window, reason) = rule.measure().ok()?;
            Some(Active { name: name.clone(), rule: rule.clone(), count, window, reason })
        });
        Self { rules: active.collect(), codes_apart }
    }

    pub fn checks(&self, subject: Subject<'_>) -> Vec<Check> {
        let check = |active: &Active| Check {
            bucket: self.bucket(active, subject),
            count: active.count,
            window: active.window.clone(),
        };
        self.covering(subject).map(check).collect()
    }

    /// Names the rule behind one of this subject's [`checks`](Self::checks).
    pub fn explain(&self, subject: Subject<'_>, blocked: Blocked) -> Exceeded {
        let active = self.covering(subject).nth(blocked.check);
        Exceeded {
            reason: active.map_or("PHONE_WINDOW_LIMIT", |active| active.reason),
            rule: active.map(|active| active.name.clone()).unwrap_or_default(),
            wait: blocked.wait,
        }
    }

    /// The buckets that a failed message gives its reservation back to.
    pub fn released_on_failure(&self, subject: Subject<'_>) -> Vec<String> {
        let releasing = self.covering(subject).filter(|active| active.rule.release_on_failure);
        releasing.map(|active| self.bucket(active, subject)).collect()
    }

    fn covering(&self, subject: Subject<'_>) -> impl Iterator<Item = &Active> {
        self.rules.iter().filter(move |active| active.rule.covers(subject))
    }

    fn bucket(&self, active: &Active, subject: Subject<'_>) -> String {
        let by = |dimension| active.rule.by.contains(&dimension);
        let apart = self.codes_apart && subject.category == Category::Verification;
        let mut bucket = active.name.clone();
        for (separate, mark, value) in [
            (apart || by(Dimension::Category), "/c:", subject.category.as_str()),
            (by(Dimension::App), "/a:", subject.app),
            (by(Dimension::Template), "/t:", subject.template),
        ] {
            if separate {
                bucket.extend([mark, value]);
            }
        }
        bucket
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::Catalog;

    const CODE: Subject = Subject { app: "a", template: "t", category: Category::Verification };
    const PROMO: Subject = Subject { app: "b", template: "u", category: Category::Marketing };

    fn buckets(catalog: &str, subject: Subject<'_>) -> Vec<String> {
        let rules = Catalog::parse(catalog).unwrap().rules();
        rules.checks(subject).into_iter().map(|check| check.bucket).collect()
    }

    #[test]
    fn by_default_every_app_and_category_shares_one_allowance() {
        assert_eq!(buckets("", CODE), ["cooldown", "daily"]);
        assert_eq!(buckets("", PROMO), ["cooldown", "daily"]);
    }

    #[test]
    fn one_setting_gives_codes_their_own_allowance() {
        let catalog = "policy.separate_code_allowance = true";
        assert_eq!(buckets(catalog, CODE), ["cooldown/c:verification", "daily/c:verification"]);
        assert_eq!(buckets(catalog, PROMO), ["cooldown", "daily"]);
    }

    #[test]
    fn a_new_rule_joins_the_defaults_and_covers_only_what_it_lists() {
        let catalog = r#"limits.promos = { per_day = 1, categories = ["marketing"], by = ["app"] }
                         limits.daily.disabled = true"#;
        assert_eq!(buckets(catalog, CODE), ["cooldown"]);
        assert_eq!(buckets(catalog, PROMO), ["cooldown", "promos/a:b"]);
    }

    #[test]
    fn a_day_with_a_clock_change_has_23_hours() {
        let noon = "2027-03-28T12:00:00Z".parse::<jiff::Timestamp>().unwrap();
        let day = "Europe/London".parse::<Zone>().unwrap().day_of(noon.into());
        assert_eq!(day.end.since(day.start), Duration::from_secs(23 * 3600));
    }
}

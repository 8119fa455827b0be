use std::collections::{BTreeMap, BTreeSet};

use super::Review;
use crate::routing::{Route, Strategy};

/// Every message is matched against them in turn.
const MOST_ROUTES: usize = 256;

impl Review<'_> {
    pub(super) fn routes(&mut self) {
        let catalog = self.catalog;
        if catalog.routes.len() > MOST_ROUTES {
            return self.report("routes", format!("there can be at most {MOST_ROUTES} routes"));
        }
        let mut names = BTreeSet::new();
        for (index, route) in catalog.routes.iter().enumerate() {
            let key = |field: &str| format!("routes[{index}].{field}");
            self.name(&key("name"), &route.name);
            if !names.insert(&route.name) {
                self.report(key("name"), "another route has this name");
            }
            self.known(&key("apps"), &route.apps, "apps", &catalog.apps);
            self.known(&key("templates"), &route.templates, "templates", &catalog.templates);
            self.known(&key("channels"), &route.channels, "channels", &catalog.channels);
            for name in route.carriers.iter().filter(|name| !catalog.carriers.has(name)) {
                let cause = format!(
                    "there is no {name:?} under [carriers]; china_mobile, china_unicom, \
                     china_telecom and china_broadnet are built in"
                );
                self.report(key("carriers"), cause);
            }
            self.weights(&key("weights"), route);
            self.prices(&key("strategy"), route);
        }
        self.carriers();
    }

    fn weights(&mut self, key: &str, route: &Route) {
        self.known(key, route.weights.keys(), "channels", &self.catalog.channels);
        let unlisted = |it: &&String| !route.channels.is_empty() && !route.channels.contains(it);
        for name in route.weights.keys().filter(unlisted) {
            self.report(key, format!("{name:?} is not among the route's channels"));
        }
        let is_weighted = matches!(route.strategy, Strategy::Weights | Strategy::Quality);
        let needs_weight = route.strategy == Strategy::Weights || !route.weights.is_empty();
        if !is_weighted && needs_weight {
            self.report(key, "only the strategies \"weights\" and \"quality\" take weights");
        } else if needs_weight && route.weights.values().all(|weight| *weight == 0) {
            self.report(key, "give some channel a weight above 0");
        }
    }

    fn prices(&mut self, key: &str, route: &Route) {
        if !matches!(route.strategy, Strategy::Cost | Strategy::Quality) {
            return;
        }
        let catalog = self.catalog;
        let apps =
            catalog.apps.keys().filter(|it| route.apps.is_empty() || route.apps.contains(it));
        let names: BTreeSet<_> = apps.flat_map(|app| catalog.listed_channels(route, app)).collect();
        let channels = catalog.channels.iter().filter(|(name, _)| names.contains(name));
        let prices = channels.clone().flat_map(|(_, channel)| super::cost::prices_of(channel));
        let currencies = Vec::from_iter(BTreeSet::from_iter(prices.map(|it| it.currency())));
        if currencies.len() > 1 {
            self.report(key, format!("cannot compare prices in {}", currencies.join(" and ")));
        }
        // Quality can do without prices, but not with only some.
        if route.strategy == Strategy::Cost || !currencies.is_empty() {
            for (name, _) in channels.filter(|(_, channel)| channel.price.is_none()) {
                self.report(key, format!("the channel {name:?} has no `price` to compare"));
            }
        }
    }

    fn carriers(&mut self) {
        let mut owners = BTreeMap::new();
        for (name, prefixes) in &self.catalog.carriers.0 {
            let key = format!("carriers.{name}");
            self.name(&key, name);
            for prefix in prefixes {
                let is_digits = prefix.bytes().all(|byte| byte.is_ascii_digit());
                if !is_digits || !prefix.starts_with('1') || prefix.len() > 11 {
                    let cause = format!("{prefix:?} is not a mainland prefix such as \"138\"");
                    self.report(&key, cause);
                } else if let Some(other) = owners.insert(prefix, name) {
                    self.report(&key, format!("{prefix:?} is also listed for {other}"));
                }
            }
        }
    }
}

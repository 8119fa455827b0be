use Category::*;
use proptest::prelude::*;

use super::*;

fn at(millis: i64) -> Moment {
    Moment::from_millis(1_000_000 + millis)
}

fn pacer(rate: Option<u32>, concurrency: Option<u32>) -> Pacer {
    Pacer { limits: Limits { rate, concurrency }, ..Pacer::default() }
}

/// Makes every call that there is room for, each over at once, and counts them.
fn drain(pacer: &mut Pacer, category: Category, now: Moment) -> u32 {
    let mut calls = 0;
    while calls < 1000 && pacer.take(category, now) {
        pacer.call_began(now);
        pacer.give_back(category, true);
        calls += 1;
    }
    calls
}

/// What each of these endless backlogs gets in a span of seconds, asking in turn every 10 ms.
fn compete<const N: usize>(
    pacer: &mut Pacer,
    backlogs: [Category; N],
    seconds: std::ops::Range<i64>,
) -> [u32; N] {
    let mut counts = [0; N];
    for millis in (seconds.start * 1000..seconds.end * 1000).step_by(10) {
        for (count, category) in counts.iter_mut().zip(backlogs) {
            *count += drain(pacer, category, at(millis));
        }
    }
    counts
}

#[test]
fn marketing_alone_gets_the_whole_rate_and_a_code_never_waits_for_it() {
    let mut pacer = pacer(Some(100), None);
    compete(&mut pacer, [Marketing], 0..1);
    assert!((999..=1001).contains(&compete(&mut pacer, [Marketing], 1..11)[0]));
    assert_eq!(drain(&mut pacer, Verification, at(10_990)), 10);
}

#[test]
fn earlier_categories_come_first_and_later_ones_keep_a_twentieth() {
    for backlogs in [[Marketing, Notification], [Marketing, Verification]] {
        let [later, earlier] = compete(&mut pacer(Some(100), None), backlogs, 0..20);
        assert!((95..=110).contains(&later) && earlier > 1880, "{later} {earlier}");
    }
    let [codes, notices, promotions] = compete(&mut pacer(Some(100), None), Category::ALL, 0..20);
    assert!(codes > 1780 && notices > 90 && promotions > 90, "{codes} {notices} {promotions}");
}

#[test]
fn codes_have_places_for_calls_that_nothing_else_can_take() {
    let mut pacer = pacer(None, Some(10));
    assert_eq!((0..20).filter(|_| pacer.take(Marketing, at(0))).count(), 8);
    assert!(!pacer.take(Notification, at(0)));
    assert_eq!((0..20).filter(|_| pacer.take(Verification, at(0))).count(), 2);
}

#[test]
fn a_freed_place_goes_to_the_earlier_category() {
    let mut pacer = pacer(None, Some(1));
    assert!(pacer.take(Marketing, at(0)) && !pacer.take(Verification, at(10)));
    pacer.give_back(Marketing, true);
    assert!(!pacer.take(Marketing, at(20)) && pacer.take(Verification, at(30)));
}

#[test]
fn a_backlog_of_codes_takes_most_places_and_starves_nobody() {
    for most in [1, 2, 5, 20] {
        let (mut pacer, mut calls, mut counts) = (pacer(None, Some(most)), Vec::new(), [0; 3]);
        for millis in (0..20_000).step_by(10) {
            for (category, _) in calls.extract_if(.., |(_, ends)| *ends <= millis) {
                pacer.give_back(category, true);
            }
            for category in Category::ALL {
                while pacer.take(category, at(millis)) {
                    calls.push((category, millis + 100 + millis % 70));
                    counts[category.index()] += 1;
                }
            }
        }
        let [codes, notices, promotions] = counts;
        assert!(notices >= 10 && promotions >= 10, "{most}: {counts:?}");
        assert!(codes > 3 * (notices + promotions), "{most}: {counts:?}");
    }
}

#[test]
fn one_message_that_is_throttled_again_and_again_slows_nothing() {
    let mut pacer = pacer(Some(100), None);
    (0..60).for_each(|retry| pacer.throttled(at(retry * 800)));
    assert_eq!(pacer.slowed_to(at(48_000)), None);
}

#[test]
fn a_vendor_is_trusted_with_more_calls_as_it_answers_and_with_fewer_after_a_lull() {
    let mut pacer = pacer(None, None);
    let mut round = |millis| {
        let first = pacer.next_serial(Notification);
        let calls = (0..1000).filter(|_| pacer.take(Notification, at(millis))).count();
        pacer.call_answered(Notification, first, at(millis));
        (0..calls).for_each(|_| pacer.give_back(Notification, true));
        calls
    };
    assert_eq!([0, 0, 0, 0, 10_000].map(&mut round), [8, 24, 56, 120, 8]);
}

/// Offers a notification every 5 ms for 20 s, and gives how many calls were made and how many hang.
/// `latency` is by a call's serial and start, and None for one that is never answered.
fn offer(latency: impl Fn(u64, i64) -> Option<i64>) -> (u64, usize) {
    let (mut pacer, mut calls) = (pacer(None, None), Vec::new());
    for now in (0..20_000).step_by(5) {
        for (serial, _) in calls.extract_if(.., |(_, ends)| *ends == Some(now)) {
            pacer.call_answered(Notification, serial, at(now));
            pacer.give_back(Notification, true);
        }
        let serial = pacer.next_serial(Notification);
        if pacer.take(Notification, at(now)) {
            pacer.call_began(at(now));
            calls.push((serial, latency(serial, now).map(|it| now + it)));
        }
    }
    (pacer.next_serial(Notification), calls.iter().filter(|(_, ends)| ends.is_none()).count())
}

#[test]
fn a_vendor_that_falls_silent_gets_a_quarter_of_a_second_more() {
    // The last answer is at 10.495 s, and the first call after it is at that moment too.
    let (_, hanging) = offer(|_, now| (now < 10_000).then_some(500));
    assert_eq!(hanging, (10_495 + 250 - 10_000) / 5);
}

#[test]
fn calls_that_hang_earn_a_vendor_no_trust_while_it_answers_others() {
    assert!((8..20).contains(&offer(|serial, _| (serial % 3 > 0).then_some(5)).1));
    assert_eq!(offer(|serial, _| (serial % 200 > 0).then_some(5)), (4000, 20));
}

#[test]
fn a_slow_vendor_soon_gets_all_that_is_offered() {
    for (latency, fewest) in [(50, 3990), (200, 3900), (1000, 3000)] {
        let (calls, _) = offer(|_, _| Some(latency));
        assert!(calls >= fewest, "{calls} of 4,000 at {latency} ms");
    }
}

#[test]
fn after_many_doubts_a_vendor_regains_its_calls_slowly_however_well_it_answers() {
    let most_at = |doubts, millis| {
        let mut pacer = pacer(None, None);
        (0..doubts).for_each(|_| pacer.call_doubted(Notification, at(0)));
        let round = |_| {
            let first = pacer.next_serial(Notification);
            let calls = (0..1000).filter(|_| pacer.take(Notification, at(millis))).count();
            pacer.call_answered(Notification, first, at(millis));
            (0..calls).for_each(|_| pacer.give_back(Notification, true));
            calls
        };
        (0..10).map(round).max().unwrap()
    };
    let times = [1999, 3000, 12_000, 86_400_000];
    assert_eq!(times.map(|millis| most_at(8, millis)), [0, 16, 128, 1000]);
    assert_eq!(most_at(2, 0), 1000);
}

#[test]
fn a_vendor_that_leaves_many_in_doubt_gets_a_trickle_of_all_but_codes() {
    // Of 2,000 offered over ten seconds.
    let calls_made = |category, one_doubt_in| {
        let (mut pacer, mut calls) = (pacer(None, None), 0);
        for now in (0..10_000).step_by(5).map(at) {
            if pacer.take(category, now) {
                calls += 1;
                pacer.call_began(now);
                if calls % one_doubt_in == 0 {
                    pacer.call_doubted(category, now);
                }
                pacer.give_back(category, true);
            }
        }
        calls
    };
    assert!((30..60).contains(&calls_made(Notification, 3)));
    assert_eq!([calls_made(Notification, 20), calls_made(Verification, 3)], [2000, 2000]);
}

#[test]
fn a_turn_that_led_to_no_call_is_not_lost() {
    let mut pacer = pacer(Some(1), None);
    assert!(pacer.take(Verification, at(0)) && !pacer.take(Verification, at(0)));
    pacer.give_back(Verification, false);
    assert!(pacer.take(Verification, at(0)));
}

#[test]
fn throttling_slows_it_once_a_second_and_quiet_brings_it_back() {
    let mut pacer = pacer(Some(100), None);
    compete(&mut pacer, [Marketing], 0..10);
    (0..5).for_each(|_| pacer.throttled(at(10_000)));
    assert!((69.0..=71.0).contains(&pacer.slowed_to(at(10_000)).unwrap()));
    // A lower rate holds less in reserve, so the first second has a few turns more.
    assert!((70..=74).contains(&compete(&mut pacer, [Marketing], 10..11)[0]));
    compete(&mut pacer, [Marketing], 11..14);
    assert_eq!(pacer.slowed_to(at(14_000)), None);
    assert!((99..=101).contains(&compete(&mut pacer, [Marketing], 14..15)[0]));
}

#[test]
fn an_account_with_no_stated_rate_is_slowed_from_what_it_was_doing() {
    let mut pacer = pacer(None, None);
    (0..500).for_each(|call| pacer.call_began(at(call * 10)));
    (0..5).for_each(|_| pacer.throttled(at(5000)));
    assert!((65.0..75.0).contains(&pacer.slowed_to(at(5000)).unwrap()));
    assert_eq!(pacer.room(Verification, at(36_000)), u32::MAX);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn the_workers_parts_add_up_to_the_whole(whole in 1..10_000_u32, workers in 1..40_u32) {
        let limits = Limits { rate: Some(whole), concurrency: None };
        let parts = (0..workers).map(|index| limits.part_for(Some(Rank { index, workers })));
        prop_assert_eq!(parts.map(|it| it.rate.unwrap()).sum::<u32>(), whole);
        prop_assert_eq!(limits.part_for(None), Limits { rate: Some(0), concurrency: None });
    }

    #[test]
    fn no_span_of_time_holds_more_than_the_rate_and_a_small_burst(
        rate in 0..300_u32,
        asks in prop::collection::vec((0..400_i64, 0..3_usize), 1..60),
    ) {
        let (mut pacer, mut now, mut made) = (pacer(Some(rate), None), 0, Vec::new());
        for (pause, category) in asks {
            now += pause;
            made.push((now, drain(&mut pacer, Category::ALL[category], at(now))));
            let mut calls = 0;
            for (since, count) in made.iter().rev() {
                calls += count;
                let allowed = f64::from(rate) * ((now - since) as f64 / 1000.0 + 0.15);
                prop_assert!(f64::from(calls) <= allowed + f64::from(rate.min(1) * 2) + 1e-6);
            }
        }
    }
}

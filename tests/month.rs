//! A month of mornings in the simulator, with the nights skipped.
//!
//! The robot, its history and its schedules are the real ones, joined by zenoh. Its owner hears only the webhook, and does
//! only what an alert asks for. This is a program of its own, since it measures the memory of its whole process.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::Path;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use clutch_bus::messages::{Fate, Health, Order, Receipt};
use clutch_bus::{Bus, Clock, HEALTH, Publisher, Time};
use clutch_platform::Platform;
use clutch_sim::{InjectedFault, PerceptionOptions, Scenario, Simulation};
use clutch_tests::TIMEOUT;
use clutch_unattended::history::Mission;
use clutch_unattended::{Context, Day, Robot, STEP_PERIOD, Schedule, UnattendedNode, WallClock, WebhookSettings};
use jiff::civil::{date, time};
use jiff::{Timestamp, Zoned};

/// Its clocks are put forward on the 28th.
const ZONE: &str = "Europe/Berlin";
const TICKS_PER_STEP: u32 = 10;
/// No morning takes longer, in steps.
const MAX_STEPS: u32 = 5 * 1200;

/// What sets a morning apart.
#[derive(Clone, Copy, PartialEq)]
enum Event {
    None,
    /// The service restarts during the mission.
    WebRestarts,
    /// All programs die during the mission, and come back with a clock that is not set.
    PowerCut,
    /// The power comes back only after the schedule's time.
    SwitchedOff,
    /// The clock is set three minutes after the schedule's time.
    LateClock,
    JammedServo,
    LowBattery,
    Stopped,
    Paused,
    /// The owner has not emptied the basket, which happens once.
    FullBasket,
}

/// The days of March that are not ordinary, each with how the history must end it.
const EVENTS: [(i8, Event, &str); 9] = [
    (3, Event::WebRestarts, ""),
    (6, Event::PowerCut, "interrupted: its controller was restarted"),
    (9, Event::JammedServo, "failed: "),
    (12, Event::LowBattery, "skipped: its battery was low"),
    (14, Event::Stopped, "skipped: it was stopped"),
    (15, Event::Paused, "skipped: it was paused"),
    (18, Event::SwitchedOff, "skipped: the robot was switched off"),
    (20, Event::LateClock, ""),
    (26, Event::PowerCut, "interrupted: its controller was restarted"),
];

/// The robot's two clocks.
#[derive(Default)]
struct Clocks(Mutex<ClockState>);

#[derive(Default)]
struct ClockState {
    uptime: Time,
    date: Timestamp,
    is_set: bool,
}

impl Clock for Clocks {
    fn now(&self) -> Time {
        self.0.lock().unwrap().uptime
    }
}

impl WallClock for Clocks {
    fn now(&self) -> Option<Timestamp> {
        let state = self.0.lock().unwrap();
        state.is_set.then_some(state.date)
    }
}

impl Clocks {
    fn advance(&self, duration: Duration) {
        let mut state = self.0.lock().unwrap();
        state.uptime = state.uptime + duration;
        state.date += duration;
    }

    fn skip_to(&self, time: &Zoned) {
        let date = self.0.lock().unwrap().date;
        self.advance(time.timestamp().duration_since(date).unsigned_abs());
    }

    fn set(&self, is_set: bool) {
        self.0.lock().unwrap().is_set = is_set;
    }
}

/// Gives its address, and the event of each alert that it gets.
fn start_webhook() -> (String, mpsc::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/eggs", listener.local_addr().unwrap());
    let (sender, events) = mpsc::channel();
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            let mut reader = BufReader::new(stream.unwrap());
            let head: Vec<String> =
                (&mut reader).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let header = |name| head.iter().find_map(|line| line.strip_prefix(name)).unwrap().to_owned();
            reader.read_exact(&mut vec![0; header("content-length: ").parse().unwrap()]).unwrap();
            reader.get_mut().write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n").unwrap();
            sender.send(header("x-clutch-event: ")).unwrap();
        }
    });
    (url, events)
}

struct Farm<'a> {
    simulation: Simulation<'a>,
    bus: &'a Bus,
    /// The program's heartbeat would keep to real time.
    health: Publisher<Health>,
    folder: &'a Path,
    clocks: Arc<Clocks>,
    /// `None` while the service is down.
    service: Option<(Arc<Context>, UnattendedNode)>,
    alerts: mpsc::Receiver<String>,
}

impl Farm<'_> {
    fn start_service(&mut self) {
        self.service = None;
        let robot = Robot::new(self.bus, self.clocks.clone(), String::new).unwrap();
        let context = Arc::new(Context::open(self.folder, robot, self.clocks.clone()).unwrap());
        self.service = Some((context.clone(), UnattendedNode::new(context, None, self.clocks.clone())));
    }

    fn context(&self) -> Arc<Context> {
        self.service.as_ref().unwrap().0.clone()
    }

    fn step(&mut self) {
        for _ in 0..TICKS_PER_STEP {
            let before = self.simulation.overview().clone();
            self.simulation.tick().unwrap();
            self.simulation.do_as_told(&before).unwrap();
            if let Some(frame) = self.simulation.frame() {
                let health =
                    Health { part: Health::PERCEPTION.into(), state: frame.sight.to_string(), ..Health::default() };
                self.health.send(&health).unwrap();
            }
        }
        self.clocks.advance(STEP_PERIOD);
        if let Some((_, node)) = &mut self.service {
            node.step();
        }
    }

    fn run(&mut self, seconds: u32) {
        (0..5 * seconds).for_each(|_| self.step());
    }

    #[track_caller]
    fn run_until(&mut self, condition: impl Fn(&Self) -> bool) {
        for _ in 0..MAX_STEPS {
            if condition(self) {
                return;
            }
            self.step();
        }
        panic!("it never happened: {:?}", self.simulation.overview());
    }

    fn order(&mut self, order: Order) {
        let context = self.context();
        let sender = std::thread::spawn(move || context.order(order));
        self.run_until(|_| sender.is_finished());
        let Receipt { obeyed, words } = sender.join().unwrap();
        assert!(obeyed, "{order}: {words}");
        self.run(1);
    }

    /// Runs until an alert comes. The robot's clock stands still while one may be on its way.
    fn await_alert(&mut self) -> String {
        for _ in 0..MAX_STEPS {
            let is_quiet = !self.simulation.overview().status.state.is_moving();
            if let Ok(event) =
                self.alerts.recv_timeout(if is_quiet { Duration::from_millis(10) } else { Duration::ZERO })
            {
                return event;
            }
            self.step();
        }
        self.alerts.recv_timeout(TIMEOUT).unwrap()
    }

    fn missions(&self) -> Vec<Mission> {
        self.context().history.lock().missions(None, 100).unwrap()
    }

    /// From the evening before to the first alert, which it gives.
    fn run_morning(&mut self, due: &Zoned, event: Event) -> String {
        self.simulation.next_day().unwrap();
        self.run(3);
        let is_away = |farm: &Self| farm.simulation.overview().mission.duration().as_secs() > 12;
        match event {
            Event::Stopped => self.order(Order::Stop),
            Event::Paused => self.order(Order::Release),
            Event::LowBattery => self.simulation.inject(InjectedFault::LowBattery, 30.0),
            Event::SwitchedOff => self.service = None,
            Event::LateClock => self.clocks.set(false),
            _ => {}
        }
        self.clocks.skip_to(&(due - Duration::from_secs(15)));
        match event {
            Event::SwitchedOff => {
                self.clocks.advance(Duration::from_secs(3600));
                self.start_service();
            }
            Event::LateClock => {
                self.run(5);
                self.clocks.advance(Duration::from_secs(190));
                self.run(5);
                assert!(!self.simulation.overview().mission.is_under_way(), "it started by a clock that is not set");
                self.clocks.set(true);
            }
            Event::WebRestarts => {
                self.run_until(is_away);
                self.start_service();
            }
            Event::JammedServo => {
                self.run_until(|farm| farm.simulation.overview().status.state.is_moving());
                self.simulation.inject(InjectedFault::StuckServo, 600.0);
            }
            Event::PowerCut => {
                self.run_until(is_away);
                self.service = None;
                self.simulation.inject(InjectedFault::ControllerKilled, 5.0);
                self.simulation.inject(InjectedFault::PerceptionKilled, 5.0);
                self.run(5);
                self.clocks.set(false);
                self.start_service();
                self.run(10);
                self.clocks.set(true);
            }
            _ => {}
        }
        self.await_alert()
    }
}

#[test]
#[cfg_attr(not(has_time), ignore = "slow; ./run test-slow has it")]
fn a_month_of_mornings_needs_only_answers_to_alerts_and_the_history_is_true() {
    let mut scenario = Scenario::new(1);
    scenario.size = [1.8; 2];
    scenario.eggs = 1;
    scenario.hens = 0;
    scenario.mission.pockets = 3;
    let bus = Bus::open(None, None).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let (url, alerts) = start_webhook();
    let morning = |day| date(2027, 3, day).at(6, 30, 0, 0).in_tz(ZONE).unwrap();
    let clocks = Arc::<Clocks>::default();
    clocks.skip_to(&morning(1).yesterday().unwrap().with().hour(20).build().unwrap());
    clocks.set(true);
    let simulation = Simulation::interactive(scenario, PerceptionOptions::default(), &bus).unwrap();
    let health = bus.publisher(&HEALTH).unwrap();
    let mut farm = Farm { simulation, bus: &bus, health, folder: folder.path(), clocks, service: None, alerts };
    farm.start_service();
    let schedule = Schedule { name: "Morning".into(), time: time(6, 30, 0, 0), days: Day::ALL.into(), enabled: true };
    let set_up = farm.context().change_settings(|settings| {
        settings.time_zone = Some(ZONE.into());
        settings.schedules = vec![schedule];
        settings.webhook = Some(WebhookSettings { url, ..WebhookSettings::default() });
    });
    set_up.unwrap();

    let mut collected = 0;
    let mut memory = Vec::new();
    let mut day_with_full_basket = None;
    for day in 1..=31 {
        let full_basket = day_with_full_basket.map(|day| (day, Event::FullBasket, "skipped: its basket was full"));
        let special = EVENTS.into_iter().chain(full_basket).find(|&(special, ..)| special == day);
        let (_, event, ending) = special.unwrap_or((day, Event::None, ""));
        let alert = farm.run_morning(&morning(day), event);

        let missions = farm.missions();
        assert_eq!(missions.len(), day as usize, "each morning has one entry");
        let today = &missions[0];
        let said = format!("{}: {}", today.outcome, today.reason);
        println!("{day}: {said} ({alert})");
        assert!(said.starts_with(ending) && today.outcome().is_success() == ending.is_empty(), "{day}: {said}");
        let delay = today.started.unwrap().duration_since(morning(day).timestamp()).as_secs();
        assert!((0..600).contains(&delay) && today.schedule.as_deref() == Some("Morning"), "{day}: {today:?}");
        let truth = farm.simulation.outcome();
        let sure = today.count(Fate::Collected);
        assert!((sure..=sure + today.count(Fate::Unconfirmed)).contains(&truth.collected), "{day}: {today:?}");
        collected += sure;

        let is_tomorrow_ordinary = EVENTS.iter().all(|&(special, ..)| special != day + 1);
        match (alert.as_str(), event) {
            ("stuck", Event::PowerCut) => farm.order(Order::Placed),
            ("stuck", Event::JammedServo) => {
                farm.order(Order::Release);
                farm.order(Order::Placed);
            }
            ("skipped", Event::Paused) => farm.order(Order::Home),
            ("skipped", Event::FullBasket) => farm.order(Order::Emptied),
            ("skipped", Event::Stopped | Event::LowBattery | Event::SwitchedOff) => {}
            ("full", _) if day_with_full_basket.is_none() && is_tomorrow_ordinary => {
                day_with_full_basket = Some(day + 1)
            }
            ("full", _) => farm.order(Order::Emptied),
            ("done", _) if ending.is_empty() => {}
            _ => panic!("{day}: the alert was {alert}"),
        }
        memory.push(Platform::process_memory().unwrap().resident);
    }

    let days = farm.context().history.lock().days(&morning(31), 31).unwrap();
    assert_eq!(days.iter().map(|day| day.collected as usize).sum::<usize>(), collected);
    assert!(collected >= 20 && day_with_full_basket.is_some(), "{collected} eggs on 23 mornings with a whole mission");
    assert!(farm.alerts.try_recv().is_err(), "there was one alert each day");
    let disk: u64 = folder.path().read_dir().unwrap().map(|file| file.unwrap().metadata().unwrap().len()).sum();
    println!("memory {memory:?}; disk {disk}");
    assert!(disk < 150_000, "{disk}");
    let peak = |days: &[u64]| days.iter().copied().max().unwrap();
    assert!(peak(&memory[20..]) < peak(&memory[..10]) + 4_000_000, "{memory:?}");
}

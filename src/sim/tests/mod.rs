mod coordinator;
mod faults;
mod features;
mod on_call;
mod sabotage;
mod scenarios;
mod seeds;
mod story;

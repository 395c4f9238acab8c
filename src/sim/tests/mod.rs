mod coordinator;
mod faults;
mod features;
mod sabotage;
mod scenarios;
mod seeds;
mod story;
